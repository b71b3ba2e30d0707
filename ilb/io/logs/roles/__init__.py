"""Which part each column plays. Every guess about a column is made here, behind `resolve`."""
