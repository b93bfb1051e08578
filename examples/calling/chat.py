import reside

model = reside.LanguageModel("HuggingFaceTB/SmolLM2-135M-Instruct")
messages = [{"role": "user", "content": "What is the capital of France?"}]
for piece in model.stream_text(messages, max_new_tokens=64):
    print(piece, end="", flush=True)

ids = model.encode("Once upon a time")
logits = model.logits(ids)  # float32, with a row for each position
story = model.generate(ids, max_new_tokens=100, temperature=0.8, top_p=0.9, seed=1)
both = model.generate([ids, model.encode("Long ago")])  # a batch shares each pass over the weights
print(model.decode(story))
