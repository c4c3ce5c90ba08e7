"""The network that turns photos into embeddings: building, fine-tuning and running it."""
