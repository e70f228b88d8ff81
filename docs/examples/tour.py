def count_words(line: str) -> int:
    return len(line.split())
