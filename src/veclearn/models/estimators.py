"""The text methods as scikit-learn estimators.

scikit-learn is mixed in here, and not in each method's file, because importing it takes a third
as long as a whole word2vec fit. The command line uses the plain classes.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from veclearn.data.text.columns import texts_of
from veclearn.errors import InputError
from veclearn.models.words import fasttext, glove, language_model, word2vec
from veclearn.models.words.base import TextModel


class _TextEstimator(TextModel, TransformerMixin, BaseEstimator):
    def transform(self, X: Any) -> np.ndarray:
        """A vector for each text, token list or line of a file."""
        self._require_fitted()
        return self.vectors_.embed(
            texts_of(X, self.text_column, self.encoding), encoding=self.encoding
        )

    def fit_transform(self, X: Any, y: None = None, **fit_options: Any) -> np.ndarray:
        if isinstance(X, str) and X == "-":
            raise InputError("Standard input can be read only once. Call fit, then transform.")
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts, **fit_options).transform(texts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._require_fitted()
        return np.array([f"{self.kind}{i}" for i in range(self.vectors_.dim)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class Word2Vec(word2vec.Word2Vec, _TextEstimator):
    __doc__ = word2vec.Word2Vec.__doc__


class FastText(fasttext.FastText, _TextEstimator):
    __doc__ = fasttext.FastText.__doc__


class GloVe(glove.GloVe, _TextEstimator):
    __doc__ = glove.GloVe.__doc__


class NGramLanguageModel(language_model.NGramLanguageModel, _TextEstimator):
    __doc__ = language_model.NGramLanguageModel.__doc__
