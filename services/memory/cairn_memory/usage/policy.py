"""When a note counts as unused, and how the inbox weighs its use."""

IDLE_DAYS = 180  # without use, after which an approved note is worth a look
JUNK_DAYS = 60  # and an unreviewed one is offered for retirement
CONFIRMATION_WORTH = 10  # in times served, since most hits are never read
