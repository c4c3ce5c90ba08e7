from slrq.cli import main

main(prog_name="slrq")
