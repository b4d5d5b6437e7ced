"""Plain types, settings and markup. Nothing here imports torch, SQL or Kafka."""
