"""The measures of a brief, on which the memory service and the gateway agree."""

# What a standing rule keeps where room is short. Its budget is counted on these, which no token can change.
RULE_FIELDS = ("id", "revision", "scope", "kind", "title", "body", "trust", "status", "author", "source", "approved_by")
RULE_SLACK = 120  # for the latest revision's number, a few words of snippet, and the names of what was cut
DEFAULT_RULE_BYTES = 6400  # with the notice and the scopes, under the 8 KB that some clients keep
