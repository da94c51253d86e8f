"""A trigram language model that learns one paragraph by heart."""

import veclearn as vl

PARAGRAPH = (
    "Every morning the old ferry leaves the quay before the baker has lit her oven. It carries "
    "two dogs, a crate of lemons and whoever missed the last bus home. Halfway across, the pilot "
    "cuts the engine and listens for the bell on the far rock, because fog hides everything "
    "else. When the bell answers, he nods, starts up again and steers a little north. Nobody "
    "aboard has ever seen a chart. By noon the old ferry is back, lighter by some lemons and "
    "heavier by a week of letters, and the two dogs are asleep on the warm deck."
)

model = vl.NGramLanguageModel(10, context=2, hidden=128, random_state=0).fit([PARAGRAPH])
scores = model.evaluate([PARAGRAPH])
# Five pairs, such as "the bell", come twice with different endings, so 5 is the least possible.
print(f"{scores['error_rate'] * scores['tokens']:.0f} of {scores['tokens']} next words are wrong.")
print("After 'the bell':", model.predict("the bell", 2))
