"""One model for linear learners, fitted by how well it foretells each choice from the earlier ones."""
