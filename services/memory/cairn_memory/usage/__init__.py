"""Confirmations, counts of use, unanswered questions, and the inbox that is made from them."""
