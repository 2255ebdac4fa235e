def total(n):
    return sum(range(1, n))
