"""Word vectors as the frozen input layer of a PyTorch classifier."""

import sample_text
import torch

import veclearn as vl

vectors = vl.Word2Vec(16, random_state=0).fit(sample_text.sentences(3000)[0]).vectors_
embedding, head = vectors.to_torch(padding_idx=0), torch.nn.Linear(vectors.dim, 3)


def examples(n: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    texts, subjects = sample_text.sentences(n, seed)
    return vectors.encode(texts), torch.tensor(
        [list(sample_text.SUBJECTS).index(s) for s in subjects]
    )


ids, labels = examples(12, seed=1)
optimiser = torch.optim.Adam(head.parameters(), 0.05)
for _ in range(100):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(head(embedding(ids).mean(1)), labels).backward()
    optimiser.step()

ids, labels = examples(300, seed=2)
print(
    "Accuracy from 12 labels: "
    f"{(head(embedding(ids).mean(1)).argmax(1) == labels).float().mean():.0%}"
)
