"""Algorithm 1 in plain float64 NumPy: the independent answer for the compiled solver."""

import numpy as np

from fusionlib.settings import Settings

Array = np.ndarray


def project(rows: Array, mass: float) -> Array:
    """Each row of each square matrix onto the simplex with a zero diagonal entry, by sorting."""
    n = rows.shape[-1]
    rows = np.where(np.eye(n, dtype=bool), -np.inf, rows)
    descending = -np.sort(-rows, axis=-1)[..., :-1]
    levels = (descending.cumsum(axis=-1) - mass) / np.arange(1, n)
    return np.maximum(rows - levels.max(axis=-1, keepdims=True), 0)


def paper_views(correlations: Array) -> Array:
    diagonal = np.eye(correlations.shape[-1], dtype=bool)
    best = np.where(diagonal, -np.inf, correlations).argmax(axis=-1)
    full = np.where(diagonal, 0, correlations)
    return np.stack([full, full * diagonal[best]])


def distances(networks: Array) -> Array:
    flat = networks.reshape(len(networks), -1)
    products = flat @ flat.T
    return products.diagonal()[:, None] + products.diagonal() - 2 * products


def sets(mean: Array, labels: Array, k: int) -> tuple[list[Array], list[Array]]:
    near, far = [], []
    for m, row in enumerate(distances(mean)):
        order = np.argsort(row, kind="stable")
        order = order[order != m]
        near.append(order[labels[order] == labels[m]][:k] if labels[m] else order[:k])
        far.append(order[labels[order] == -labels[m]][:k] if labels[m] else order[::-1][:k])
    return near, far


def ratio(network: Array, near: Array, far: Array) -> float:
    apart = ((far - network) ** 2).sum()
    return ((near - network) ** 2).sum() / apart if apart else 0.0


def update(
    network: Array, views: Array, template: Array | None, near: Array, far: Array, settings: Settings
) -> Array:
    lam = ratio(network, near, far)
    alpha = 0 if template is None else settings.alpha
    target = views.sum(axis=0) + settings.beta * (near.sum(axis=0) - lam * far.sum(axis=0))
    if template is not None:
        target += alpha * template
    divisor = len(views) + alpha + settings.beta * (len(near) - lam * len(far))
    mass = settings.row_mass(len(network))
    if divisor > 0:
        return project(target / divisor, mass)
    np.fill_diagonal(target, -np.inf)
    return mass * np.eye(len(network))[target.argmax(axis=1)]


def templates(networks: Array, labels: Array, settings: Settings) -> dict[int, Array]:
    mass = settings.row_mass(networks.shape[-1])
    return {y: project(networks[labels == y].mean(axis=0), mass) for y in (-1, 1) if y in labels}


def fuse(views: Array, labels: Array, settings: Settings) -> Array:
    """The networks after exactly `settings.max_iter` iterations; `views` is (V, M, n, n)."""
    networks = views.mean(axis=0)
    near, far = sets(networks, labels, settings.neighbours)
    for _ in range(settings.max_iter):
        pull = templates(networks, labels, settings)
        networks = np.array(
            [
                update(networks[m], views[:, m], pull.get(y), networks[near[m]], networks[far[m]], settings)
                for m, y in enumerate(labels)
            ]
        )
    return networks
