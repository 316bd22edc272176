"""Managing webhooks and the digest. The notifier delivers them."""
