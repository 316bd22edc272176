"""The rules that hooks keep a copy of, and the counts of what each one did."""
