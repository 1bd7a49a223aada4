"""Times every call that users make against the fastest peer that offers it."""
