"""The kernel through Qiskit."""
