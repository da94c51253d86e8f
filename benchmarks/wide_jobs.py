"""The jobs of `wide.py`. Each runs in a folder of `wide_inputs`.

A peer is the usual short program for the job. It reads the same file, keeps its model in its
library's own format, and writes the same kind of result.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    name: str
    command: str  # after `veclearn`
    call: str  # with veclearn as `vl`
    peer: str = ""
    program: str = ""  # the peer's
    after: str = ""  # the job whose results it reads


_TABLE = """
import pickle
import pandas as pd
table = pd.read_csv("table.csv")
"""
_CODES = f"""{_TABLE}
import sklearn.compose, sklearn.decomposition, sklearn.impute, sklearn.pipeline
model = pickle.load(open("pca.pickle", "rb"))
codes = model.transform(table)
"""
_PREPARED = f"""{_TABLE}
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
prepare = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), list(table.select_dtypes("number"))),
    (OneHotEncoder(), ["region", "plan"]),
)
"""
_SCATTER = """
import matplotlib.pyplot as plt
plt.figure(figsize=(8.5, 6.5))
for name, rows in table.groupby("region").indices.items():
    plt.scatter(places[rows, 0], places[rows, 1], s=4, linewidths=0, label=name)
plt.legend(loc="upper right")
plt.savefig("peer.png", dpi=120)
"""
_LABELLED = """
chances = spreading.{}
found = {{"label": names[chances.argmax(axis=1)], "confidence": chances.max(axis=1)}}
pd.DataFrame(found).to_csv("peer.csv")
"""

TABLES = [
    Job(
        "fit pca, table",
        "fit pca table.csv -o pca.model --dim 8",
        "vl.PCA(8).fit('table.csv').save('call.model')",
        "scikit-learn",
        f"""{_PREPARED}
pickle.dump(make_pipeline(prepare, PCA(8)).fit(table), open("pca.pickle", "wb"))
""",
    ),
    Job(
        "fit kernel-pca",
        "fit kernel-pca table.csv -o kernel.model --dim 8 --landmarks 500",
        "vl.KernelPCA(8, landmarks=500).fit('table.csv').save('call.model')",
        "scikit-learn, Nystroem",
        f"""{_PREPARED}
from sklearn.kernel_approximation import Nystroem
model = make_pipeline(prepare, Nystroem(n_components=500), PCA(8)).fit(table)
pickle.dump(model, open("kernel.pickle", "wb"))
""",
    ),
    Job(
        "embed, table",
        "embed pca.model table.csv -o codes.csv",
        "vl.embed('pca.model', 'table.csv').write_csv('call.csv')",
        "scikit-learn",
        f"""{_CODES}
pd.DataFrame(codes.astype("float32")).to_csv("peer-codes.csv")
""",
        "fit pca, table",
    ),
    Job(
        "restore",
        "restore pca.model codes.csv -o restored.csv",
        "vl.restore('pca.model', 'codes.csv', 'call.csv', overwrite=True)",
        "scikit-learn",
        """
import pickle
import pandas as pd
import sklearn.compose, sklearn.decomposition, sklearn.impute, sklearn.pipeline
prepare, pca = pickle.load(open("pca.pickle", "rb"))
rows = pca.inverse_transform(pd.read_csv("peer-codes.csv", index_col=0).to_numpy())
(_, numbers, names), (_, levels, categories) = prepare.transformers_
table = pd.DataFrame(numbers[-1].inverse_transform(rows[:, :14]).round(2), columns=names)
table[categories] = levels.inverse_transform(rows[:, 14:])
table.to_csv("peer.csv")
""",
        "embed, table",
    ),
    Job(
        "evaluate, table",
        "evaluate pca.model table.csv",
        "vl.evaluate_restoration('pca.model', 'table.csv')",
        "scikit-learn",
        f"""{_CODES}
print(((model[-1].inverse_transform(codes) - model[0].transform(table)) ** 2).mean(axis=0))
""",
        "fit pca, table",
    ),
    Job(
        "info",
        "info pca.model",
        "vl.describe('pca.model')",
        "scikit-learn",
        """
import pickle
import sklearn.compose, sklearn.decomposition, sklearn.impute, sklearn.pipeline
print(pickle.load(open("pca.pickle", "rb")))
""",
        "fit pca, table",
    ),
    Job(
        "outliers",
        "outliers pca.model table.csv -o outliers.csv",
        "vl.find_outliers('pca.model', 'table.csv').write_csv('call.csv')",
        "IsolationForest",
        f"""{_TABLE}
import sklearn.compose, sklearn.decomposition, sklearn.impute, sklearn.pipeline
from sklearn.ensemble import IsolationForest
rows = pickle.load(open("pca.pickle", "rb"))[0].transform(table)
scores = IsolationForest().fit(rows).decision_function(rows)
pd.DataFrame({{"score": -scores, "outlier": scores < 0}}).to_csv("peer.csv")
""",
        "fit pca, table",
    ),
    Job(
        "fill",
        "fill pca.model table.csv -o filled.csv",
        "vl.fill('pca.model', 'table.csv', 'call.csv', overwrite=True)",
        "IterativeImputer",
        f"""{_TABLE}
from sklearn.experimental import enable_iterative_imputer
from sklearn.impute import IterativeImputer
numbers = list(table.select_dtypes("number"))
table[numbers] = IterativeImputer().fit_transform(table[numbers]).round(2)
table.fillna(table[["region", "plan"]].mode().iloc[0]).to_csv("peer.csv", index=False)
""",
        "fit pca, table",
    ),
    Job(
        "duplicates, table",
        "duplicates pca.model table.csv -o copies.csv",
        "vl.find_duplicates('pca.model', 'table.csv').write_csv('call.csv')",
        "scikit-learn, DBSCAN",
        f"""{_CODES}
from sklearn.cluster import DBSCAN
groups = pd.Series(DBSCAN(0.05, min_samples=2, n_jobs=-1).fit_predict(codes), name="group")
groups[groups >= 0].to_csv("peer.csv")
""",
        "fit pca, table",
    ),
    Job(
        "cluster -n 8, table",
        "cluster pca.model table.csv -n 8 -o groups.csv",
        "vl.cluster('pca.model', 'table.csv', 8).write_csv('call.csv')",
        "KMeans",
        f"""{_CODES}
from sklearn.cluster import KMeans
distances = KMeans(8).fit_transform(codes)
found = pd.DataFrame({{"cluster": distances.argmin(axis=1), "rank": distances.min(axis=1)}})
found["rank"] = found.groupby("cluster")["rank"].rank("first").astype(int)
found.to_csv("peer.csv")
print(table.groupby(found["cluster"]).median(numeric_only=True))
""",
        "fit pca, table",
    ),
    Job(
        "suggest",
        "suggest pca.model table.csv -n 50 -o suggested.csv",
        "vl.suggest('pca.model', 'table.csv', 50).write_csv('call.csv')",
        "KMeans",
        f"""{_CODES}
from sklearn.cluster import KMeans
table.iloc[KMeans(50).fit_transform(codes).argmin(axis=0)].assign(label="").to_csv("peer.csv")
""",
        "fit pca, table",
    ),
    Job(
        "classify",
        "classify pca.model table.csv --labels labels.csv -o labelled.csv --save classifier",
        "vl.classify('pca.model', 'table.csv', 'labels.csv', save='call.classifier')"
        ".write_csv('call.csv')",
        "LabelSpreading",
        f"""{_CODES}
import numpy as np
from sklearn.semi_supervised import LabelSpreading
known, classes = pd.read_csv("labels.csv"), np.full(len(table), -1)
names, classes[known["item"]] = np.unique(known["label"], return_inverse=True)
spreading = LabelSpreading("knn", n_neighbors=10, alpha=0.9, n_jobs=-1).fit(codes, classes)
pickle.dump((names, spreading), open("classifier.pickle", "wb"))
{_LABELLED.format("label_distributions_")}""",
        "fit pca, table",
    ),
    Job(
        "predict, table",
        "predict classifier table.csv -o predicted.csv",
        "vl.predict('classifier', 'table.csv').write_csv('call.csv')",
        "LabelSpreading",
        f"""{_CODES}
import sklearn.semi_supervised
names, spreading = pickle.load(open("classifier.pickle", "rb"))
{_LABELLED.format("predict_proba(codes)")}""",
        "classify",
    ),
    Job(
        "map .png, table",
        "map pca.model table.csv -o map.png --color region",
        "vl.plot_map('pca.model', 'table.csv', 'region').savefig('call.png', dpi=120)",
        "Matplotlib",
        f"{_CODES}places = codes{_SCATTER}",
        "fit pca, table",
    ),
    Job(
        "map .html, table",
        "map pca.model table.csv -o map.html --color region",
        "vl.map_page('pca.model', 'table.csv', 'region').save('call.html')",
        "Plotly",
        f"""{_CODES}
import plotly.express as px
figure = px.scatter(table, codes[:, 0], codes[:, 1], "region", hover_data=list(table))
figure.write_html("peer.html")
""",
        "fit pca, table",
    ),
]

_GENSIM = """
from gensim.models import {0}
model = {0}(corpus_file="text.txt", sg=1, epochs={1}, workers=2, {2})
model.wv.save("{0}.gensim")
"""
_VECTORS = """
from gensim.models import KeyedVectors
vectors = KeyedVectors.load("vectors.gensim", mmap="r")
"""
_EQUAL = "--dim 100 --window 5 --negatives 5 --min-count 5 --sample 1e-3"
_EQUAL_CALL = "100, window=5, negatives=5, min_count=5, sample=1e-3"

WORDS = [
    Job(
        "fit word2vec",
        f"fit word2vec text.txt -o words.model {_EQUAL} --epochs 2",
        f"vl.Word2Vec({_EQUAL_CALL}, epochs=2).fit('text.txt').save('call.model')",
        "gensim",
        _GENSIM.format("Word2Vec", 2, ""),
    ),
    Job(
        "fit fasttext",
        f"fit fasttext text.txt -o subwords.model {_EQUAL} --epochs 1 --buckets 200000",
        f"vl.FastText({_EQUAL_CALL}, epochs=1, buckets=200_000).fit('text.txt').save('call.model')",
        "gensim",
        _GENSIM.format("FastText", 1, "bucket=200_000"),
    ),
    Job(
        "fit glove",
        "fit glove text.txt -o glove.model --epochs 3",
        "vl.GloVe(epochs=3).fit('text.txt').save('call.model')",
    ),
    Job(
        "embed, text",
        "embed words.model text.txt -o lines.npy",
        "np.save('call.npy', vl.load('words.model').transform('text.txt'))",
        "gensim, scikit-learn",
        """
import numpy as np
from gensim.models import KeyedVectors
from sklearn.feature_extraction.text import TfidfVectorizer
vectors = KeyedVectors.load("Word2Vec.gensim")
bags = TfidfVectorizer(vocabulary=vectors.key_to_index, use_idf=False, norm="l1", dtype=np.float32)
np.save("peer.npy", bags.fit_transform(open("text.txt")) @ vectors.vectors)
""",
        "fit word2vec",
    ),
    Job(
        "convert, from .bin",
        "convert vectors.bin vectors.safetensors",
        "vl.load_vectors('vectors.bin').save('call.model')",
        "gensim",
        """
from gensim.models import KeyedVectors
KeyedVectors.load_word2vec_format("vectors.bin", binary=True).save("vectors.gensim")
""",
    ),
    Job(
        "convert, to text",
        "convert vectors.bin vectors.txt --to word2vec --limit 30000",
        "vl.load_vectors('vectors.bin', limit=30_000).save('call.txt', 'word2vec')",
        "gensim",
        """
from gensim.models import KeyedVectors
vectors = KeyedVectors.load_word2vec_format("vectors.bin", binary=True, limit=30_000)
vectors.save_word2vec_format("peer.txt")
""",
    ),
    Job(
        "similar, word",
        "similar vectors.safetensors king",
        "vl.load_vectors('vectors.safetensors').similar('king')",
        "gensim",
        f"{_VECTORS}print(vectors.most_similar('king'))",
        "convert, from .bin",
    ),
    Job(
        "analogy",
        "analogy vectors.safetensors man king woman",
        "vl.load_vectors('vectors.safetensors').analogy('man', 'king', 'woman')",
        "gensim",
        f"{_VECTORS}print(vectors.most_similar(['king', 'woman'], ['man']))",
        "convert, from .bin",
    ),
    Job(
        "evaluate, analogies",
        "evaluate vectors.safetensors --analogies questions.txt --restrict 30000",
        "vl.load_vectors('vectors.safetensors').evaluate('questions.txt', restrict=30_000)",
        "gensim",
        f"{_VECTORS}print(vectors.evaluate_word_analogies('questions.txt', 30_000)[0])",
        "convert, from .bin",
    ),
]

_FASTEMBED = """
import numpy as np
import polars as pl
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
name = "Xenova/all-MiniLM-L6-v2"  # the weights of veclearn's default, as ONNX
TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
model, texts = TextEmbedding(name), pl.read_csv("messages.csv")["text"]
"""
_GROUPS = """
import numpy as np
import pandas as pd
codes, table = np.load("messages.npy"), pd.read_csv("messages.csv")
"""

MESSAGES = [
    Job(
        "fit lm",
        "fit lm messages.csv --text-column text -o lm.model --epochs 1",
        "vl.NGramLanguageModel(epochs=1, text_column='text').fit('messages.csv')"
        ".save('call.model')",
    ),
    Job(
        "predict, next word",
        "predict lm.model 'one of the'",
        "vl.load('lm.model').predict('one of the')",
        after="fit lm",
    ),
    Job(
        "fit encoder",
        "fit encoder messages.csv --text-column text -o encoder.model",
        "vl.Encoder(text_column='text').fit('messages.csv').save('call.model')",
    ),
    Job(
        "index",
        "index encoder.model messages.csv -o messages.index",
        "vl.Index('encoder.model', 'messages.csv').save('call.index')",
        "fastembed",
        f"{_FASTEMBED}np.save('messages.npy', list(model.embed(texts.to_list(), batch_size=32)))",
        "fit encoder",
    ),
    Job(
        "similar, index",
        "similar messages.index 'fires near the city'",
        "vl.load('messages.index').similar('fires near the city')",
        "fastembed",
        f"""{_FASTEMBED}
cosines = np.load("messages.npy") @ next(iter(model.embed(["fires near the city"])))
print(texts[np.argsort(-cosines)[:10]])
""",
        "index",
    ),
    Job(
        "cluster, index",
        "cluster messages.index -o topics.csv",
        "vl.cluster('messages.index').write_csv('call.csv')",
        "scikit-learn, HDBSCAN",
        f"""{_GROUPS}
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
table["cluster"] = HDBSCAN(10, copy=True).fit_predict(PCA(20).fit_transform(codes))
joined = table.groupby("cluster")["text"].agg(" ".join)
words = TfidfVectorizer(stop_words="english")
best = words.fit_transform(joined).toarray().argsort(axis=1)[:, -3:]
names = dict(zip(joined.index, map(", ".join, words.get_feature_names_out()[best])))
table.assign(name=table["cluster"].map(names))[["cluster", "name"]].to_csv("peer.csv")
""",
        "index",
    ),
    Job(
        "duplicates, index",
        "duplicates messages.index -o copies.csv",
        "vl.find_duplicates('messages.index').write_csv('call.csv')",
        "scikit-learn, DBSCAN",
        f"""{_GROUPS}
from sklearn.cluster import DBSCAN
table["group"] = DBSCAN(0.4, min_samples=2).fit_predict(codes)
table.loc[table["group"] >= 0, "group"].to_csv("peer.csv")
""",
        "index",
    ),
    Job(
        "map .png, index",
        "map messages.index -o map.png",
        "vl.plot_map('messages.index').savefig('call.png', dpi=120)",
        "scikit-learn, t-SNE",
        """
import matplotlib.pyplot as plt
import numpy as np
from sklearn.manifold import TSNE
plt.figure(figsize=(8.5, 6.5))
plt.scatter(*TSNE(n_jobs=-1).fit_transform(np.load("messages.npy")).T, s=4, linewidths=0)
plt.savefig("peer.png", dpi=120)
""",
        "index",
    ),
]

_PHOTOS = """
from pathlib import Path
import numpy as np
from PIL import Image
files = sorted(Path("photos").iterdir())
"""
# Convolutions down to 7 x 7, a dense layer, and their mirror.
_NETWORK = """
import numpy as np
import torch
from torch import nn
images = torch.from_numpy(np.load("digits.npy"))[:, None] / 255
encoder = nn.Sequential(
    nn.Conv2d(1, 32, 3, 2, 1), nn.ReLU(), nn.Conv2d(32, 64, 3, 2, 1), nn.ReLU(),
    nn.Flatten(), nn.Linear(64 * 49, 32),
)
"""

IMAGES = [
    Job(
        "fit pca, photos",
        "fit pca photos -o photos.model --dim 32",
        "vl.PCA(32).fit('photos').save('call.model')",
        "Pillow, scikit-learn",
        f"""{_PHOTOS}
import pickle
from sklearn.decomposition import PCA
rows = np.array([np.ravel(Image.open(file).resize((64, 48))) for file in files]) / np.float32(255)
pickle.dump(PCA(32).fit(rows), open("photos.pickle", "wb"))
""",
    ),
    Job(
        "duplicates, photos",
        "duplicates photos.model photos -o copies.csv",
        "vl.find_duplicates('photos.model', 'photos').write_csv('call.csv')",
        "ImageHash, pHash",
        f"""{_PHOTOS}
import imagehash
import scipy.fftpack
bits = np.array([imagehash.phash(Image.open(file)).hash.ravel() for file in files])
hashes = np.packbits(bits, axis=1).view(np.uint64)
pairs = np.argwhere(np.triu(np.bitwise_count(hashes ^ hashes.T) <= 10, 1))
Path("peer.csv").write_text("".join(f"{{files[a]}},{{files[b]}}\\n" for a, b in pairs))
""",
        "fit pca, photos",
    ),
    Job(
        "fit pca, array",
        "fit pca digits.npy -o array.model --dim 32",
        "vl.PCA(32).fit('digits.npy').save('call.model')",
        "scikit-learn",
        """
import pickle
import numpy as np
from sklearn.decomposition import PCA
rows = np.load("digits.npy").reshape(-1, 28 * 28) / np.float32(255)
pickle.dump(PCA(32).fit(rows), open("array.pickle", "wb"))
""",
    ),
    Job(
        "fit autoencoder",
        "fit autoencoder digits.npy -o digits.model --dim 32 --epochs 1 --batch-size 96",
        "vl.Autoencoder(32, epochs=1, batch_size=96).fit('digits.npy').save('call.model')",
        "PyTorch",
        f"""{_NETWORK}
import torch._dynamo  # which the optimiser loads
decoder = nn.Sequential(
    nn.Linear(32, 64 * 49), nn.ReLU(), nn.Unflatten(1, (64, 7, 7)),
    nn.ConvTranspose2d(64, 32, 4, 2, 1), nn.ReLU(), nn.ConvTranspose2d(32, 1, 4, 2, 1),
)
optimiser = torch.optim.AdamW([*encoder.parameters(), *decoder.parameters()])
for batch in images[torch.randperm(len(images))].split(96):
    optimiser.zero_grad()
    nn.functional.mse_loss(decoder(encoder(batch)), batch).backward()
    optimiser.step()
torch.save(encoder.state_dict(), "digits.pt")
""",
    ),
    Job(
        "embed, autoencoder",
        "embed digits.model digits.npy -o digit-codes.npy",
        "np.save('call.npy', vl.load('digits.model').transform('digits.npy'))",
        "PyTorch",
        f"""{_NETWORK}
encoder.load_state_dict(torch.load("digits.pt"))
with torch.no_grad():
    np.save("peer.npy", torch.cat([encoder(batch) for batch in images.split(256)]))
""",
        "fit autoencoder",
    ),
    Job(
        "fit denoiser",
        "fit denoiser noisy -o denoiser.model --steps 30 --size medium",
        "vl.Denoiser(steps=30, size='medium').fit('noisy').save('call.model')",
    ),
    Job(
        "denoise",
        "denoise denoiser.model noisy -o cleaned",
        "vl.denoise_files('denoiser.model', 'noisy', 'call.folder')",
        "scikit-image, non-local means",
        """
from pathlib import Path
import numpy as np
from PIL import Image
from skimage.restoration import denoise_nl_means
for file in Path("noisy").iterdir():
    cleaned = denoise_nl_means(np.array(Image.open(file)) / 255, 5, 6, h=0.06, sigma=0.08)
    Image.fromarray((255 * cleaned).round().astype(np.uint8)).save(f"peer-{file.name}")
""",
        "fit denoiser",
    ),
]

JOBS = {job.name: job for job in [*TABLES, *WORDS, *MESSAGES, *IMAGES]}
