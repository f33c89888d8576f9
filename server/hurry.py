"""For doors whose caller is kept waiting: words are searched while the embedding model loads."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from toedac.app import App
from toedac.experience.embedder import Embedder


class _Impatient(Embedder):
    patience = 0.0

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        with self.waiting(lambda: None, self.patience):
            return super().embed(texts)


@contextmanager
def hurried_app(patience: float = 0.0) -> Iterator[App]:
    """It starts the model for later calls, and waits at most ``patience`` seconds for it."""
    with closing(App()) as app:
        embedder = _Impatient(app.environment.embedding_model, app.home, lambda message: None)
        embedder.patience = patience
        app.embedder = embedder
        yield app
