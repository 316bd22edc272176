# What the scanner's own rules miss.
rules:
  - name: Cairn credential
    id: cairn.credential
    pattern: '\b(cairn_[a-z]{3}_[0-9a-f]{48})\b'
    min_entropy: 2.5
    confidence: high
  - name: Assigned password or key
    id: cairn.assigned-secret
    pattern: |
      (?xi)
      (?:password|passwd|secret|secret[_-]?key|api[_-]?key|access[_-]?token|auth[_-]?token)
      ["']?[\ \t]{0,4}[:=][\ \t]{0,4}["']?
      ([^\s"'`,;]{8,128})
    min_entropy: 2.8
    confidence: medium
