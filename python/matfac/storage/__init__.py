"""Writing files safely, and the model file."""
