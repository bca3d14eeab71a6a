def main() -> None:
    lines = [f"(define (area{n} shape) (* (width shape) (height shape) {n}))" for n in range(1, 1_001)]
    vowels = deepest = 0
    for _ in range(100):
        for line in lines:
            depth = 0
            for letter in line:
                if letter == "(":
                    depth += 1
                    deepest = max(deepest, depth)
                elif letter == ")":
                    depth -= 1
                elif letter in "aeio":
                    vowels += 1
    print(vowels, deepest)


main()
