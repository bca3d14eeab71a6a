from collections import Counter

seed, parts = 1, []
for _ in range(50_000):
    seed = seed * 48_271 % 2_147_483_647
    parts.append(f"word{seed % (1 + seed % 2_000)}")
text = " ".join(parts)
total = 0
for _ in range(40):
    total += sum(count * count + len(word) for word, count in Counter(text.split()).items())
print(total)
