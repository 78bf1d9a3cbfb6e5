"""The interestingness recommender: the method of Protégé (Lochner & Rudnick 2024)."""

from typing import Self

import gpytorch
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special

from skyglean.ml.device import best_device, halving
from skyglean.ml.rankers.base import TOP_SCORE, Labels, Pool, Ranker, Ranking, Reason, best
from skyglean.ml.rankers.screening import Screen

START = 10  # Labels before the first fit.
TRADE_OFF = 0.5  # ξ: the improvement that counts as none.
MAX_TUNING_LABELS = 500
MAX_LABELS = 2000
CHUNK_ROWS = 4096


class Recommender(Ranker):
    """An exact Gaussian process on the labels, showing the highest expected improvement first."""

    def fit(self, pool: Pool) -> Self:
        self._features = pool.first
        # Until there is something to fit, take even steps along the first principal component.
        random = np.random.default_rng(self.random_state)
        order = np.argsort(self._features[:, 0])
        steps = ((np.arange(START) + random.random(START)) * len(pool) / START).astype(int)
        self._start_scores = random.random(len(pool))
        self._start_scores[order[steps]] += 1
        self._screen = Screen([self._features], random)
        return self

    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        if len(labels) < START:
            leaders = best(self._start_scores, available, count)
            return Ranking(leaders, [Reason.COVERAGE] * len(leaders), self._start_scores)

        model = Process(*self._training_set(labels, MAX_TUNING_LABELS)).tune()
        model.set_train_data(*self._training_set(labels, MAX_LABELS), strict=False)
        target = labels.scores.max() + TRADE_OFF

        def assess(rows: NDArray[np.int64]) -> NDArray[np.floating]:
            mean, spread = model.predict(self._features[rows])
            return np.stack([log_expected_improvement(mean, spread, target), mean, spread])

        scores, mean, spread = self._screen(assess, available)
        leaders = best(scores, available, count)
        unsure = spread[leaders] > np.nanmedian(spread)
        reasons = [
            Reason.LIKE_FINDS if liked else Reason.UNCERTAIN if far else Reason.BEST_GUESS
            for liked, far in zip(mean[leaders] > TOP_SCORE / 2, unsure, strict=True)
        ]
        return Ranking(leaders, reasons, scores, mean, spread)

    def _training_set(self, labels: Labels, limit: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The cost is cubic in the labels, so past `limit` keep a sample with the best half."""
        shuffled = np.random.default_rng(self.random_state).permutation(len(labels))
        favoured = np.argsort(-labels.scores, kind="stable")[: limit // 2]
        others = shuffled[~np.isin(shuffled, favoured)][: limit - len(favoured)]
        kept = np.concatenate([favoured, others])
        features = torch.tensor(self._features[labels.rows[kept]], dtype=torch.float64)
        return features, torch.tensor(labels.scores[kept], dtype=torch.float64)


class Process(gpytorch.models.ExactGP):
    """Zero mean, and a Matérn 3/2 kernel of unit amplitude plus white noise."""

    def __init__(self, features: torch.Tensor, scores: torch.Tensor) -> None:
        noise_range = gpytorch.constraints.Interval(1e-3, TOP_SCORE**2, initial_value=1.0)
        likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=noise_range)
        super().__init__(features, scores, likelihood)
        length_range = gpytorch.constraints.Interval(0.05, 50, initial_value=1.0)
        self.kernel = gpytorch.kernels.MaternKernel(nu=1.5, lengthscale_constraint=length_range)
        self.double()

    def forward(self, features: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        mean = features.new_zeros(len(features))
        return gpytorch.distributions.MultivariateNormal(mean, self.kernel(features))

    def tune(self) -> Self:
        """Maximise the marginal likelihood over the length scale and the noise."""
        evidence = gpytorch.mlls.ExactMarginalLogLikelihood(self.likelihood, self)
        optimiser = torch.optim.LBFGS(
            self.parameters(), tolerance_change=1e-5, line_search_fn="strong_wolfe"
        )

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            value = -evidence(self(*self.train_inputs), self.train_targets)
            value.backward()
            return value

        optimiser.step(loss)
        return self

    @torch.no_grad()
    def predict(
        self, features: NDArray[np.float32]
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """The mean and standard deviation of a new label for each row, noise included."""
        (labelled,) = self.train_inputs
        prior = self.likelihood(self.forward(labelled))
        identity = torch.eye(len(labelled), dtype=torch.float64)
        whiten = torch.linalg.solve_triangular(prior.scale_tril, identity, upper=False)
        weights = whiten @ self.train_targets
        noise = self.likelihood.noise.item()

        # Only the factorisation needs double precision, which MPS lacks.
        device = best_device()
        kernel = gpytorch.kernels.MaternKernel(nu=1.5).initialize(
            lengthscale=self.kernel.lengthscale.item()
        )
        kernel, labelled, whiten, weights = (
            part.to(device, torch.float32) for part in (kernel, labelled, whiten, weights)
        )

        def forecast(chunk: torch.Tensor) -> torch.Tensor:
            # GPyTorch centres distances on its first argument, which must not hold wild outliers.
            whitened = (whiten @ kernel.forward(labelled, chunk.to(device))).T
            variance = (1 - whitened.square().sum(1)).clamp(min=0) + noise
            return torch.stack([whitened @ weights, variance.sqrt()], dim=1).cpu()

        chunks = torch.from_numpy(features).split(CHUNK_ROWS)
        mean, spread = torch.cat([halving(forecast, chunk) for chunk in chunks]).numpy().T
        return mean, spread


def log_expected_improvement(
    mean: NDArray[np.floating], spread: NDArray[np.floating], target: float
) -> NDArray[np.floating]:
    """log(σ · (φ(z) + z · Φ(z))), with z = (μ − target) / σ.

    φ is taken out as a factor, since the sum underflows for most of a pool.
    """
    z = np.minimum((mean.astype(np.float64) - target) / spread, 30)
    mills_ratio = np.sqrt(np.pi / 2) * special.erfcx(-z / np.sqrt(2))
    return np.log(spread) - (z**2 + np.log(2 * np.pi)) / 2 + np.log1p(z * mills_ratio)
