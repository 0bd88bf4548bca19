def add(long long a, long long b):
    if b < 0:
        raise ValueError("negative")
    return a + b
