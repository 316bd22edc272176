"""`cairn up`, `cairn serve` and `cairn admin`: the only package that imports the services."""
