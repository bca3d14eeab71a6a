import json

FORM = '{"active":%s,"id":%d,"name":"customer %d","score":%d.5,"tags":["new","line\\n%d",null]}'
text = "[" + ",".join(FORM % (str(n % 2 == 0).lower(), n, n, n, n % 9) for n in range(1, 501)) + "]"
same = sum(json.dumps(json.loads(text), separators=(",", ":"), sort_keys=True) == text for _ in range(100))
print(same, len(text))
