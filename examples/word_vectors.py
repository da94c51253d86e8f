"""Why one-hot vectors say nothing about meaning, and word2vec in its four forms."""

import numpy as np
import sample_text

import veclearn as vl

names = ["cat", "kitty", "dog", "boy"]
print("One-hot, cat and kitty:", vl.WordVectors(names, np.eye(4)).cosine("cat", "kitty"))
placed = vl.WordVectors(names, [[-1, 4], [-2, 5], [3, -2], [-2, -3]])
print("Placed by hand, nearest to cat:", placed.similar("cat", 1)[0].word)

texts, _ = sample_text.sentences(3000)
for architecture in ("skipgram", "cbow"):
    for loss in ("negative", "hierarchical"):
        model = vl.Word2Vec(16, architecture, loss, sample=0, random_state=0).fit(texts)
        print(
            f"{architecture}, {loss}: boat is near",
            sorted(w for w, _ in model.vectors_.similar("boat", 2)),
        )
vl.plot_map(model).savefig("words.png")
