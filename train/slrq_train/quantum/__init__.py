"""The kernel on a GPU and through Qiskit."""
