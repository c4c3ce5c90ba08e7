"""`slrq train --from`: a model keeps its network, and the rest is fitted again."""
