"""A service remembers every request. No single object is large."""

seen = {}
for number in range(400_000):
    seen[number] = (number, f"user-{number}")
