"""The compiled loops of training: a network's descent, and the growth of one tree.

They are few and plain, since a first `train` waits for their compilation. Prediction needs none of them.
"""

import numpy as np

from sgpnn_cli.compiled import kernel

f32 = np.float32
Layers = tuple[np.ndarray, np.ndarray, np.ndarray]  # those past the network's depth are not used


@kernel
def descend(
    inputs: np.ndarray,
    batches: np.ndarray,
    winners: np.ndarray,
    losers: np.ndarray,
    pair_weights: np.ndarray,
    prior: np.ndarray,
    depth: int,
    weights: Layers,
    gradients: Layers,
    values: Layers,
    errors: Layers,
    state: np.ndarray,
    mask: np.ndarray,
    pulls: np.ndarray,
    margins: np.ndarray,
    pairs: np.ndarray,
    sharpness: np.ndarray,
    paces: np.ndarray,
    keeps: np.ndarray,
    first_step: int,
) -> None:
    """One AdamW step on Σ weight · log(1 + exp(−margin)) for each batch of rows and of their `inputs`.

    A margin is the winner's output minus the loser's, times the sharpness that `pairs` names for those two, or for all.
    The four rows of `state` are the parameters, their gradient, and Adam's two moments. The parameters start with the
    logs of the sharpnesses, and `weights` and `gradients` are views of the rest. `paces` and `keeps` have a column for
    either part. A step takes the next `len(pulls) / rows` slots. Unit 0 of a hidden layer is always 1.
    """
    size, apart = batches.shape[1], np.uint64(len(pairs) > 1)
    slots, taken = winners.shape[1], len(pulls) // size
    for i in range(len(batches)):
        step = first_step + i
        for layer in range(depth):
            below = values[layer - 1] if layer else inputs[i]
            hidden = values[layer]
            np.dot(below, weights[layer], hidden)
            for r in range(size if layer < depth - 1 else 0):
                at = np.uint64((step * 1009 + layer * 331 + r * 67) % (len(mask) - hidden.shape[1]))
                for h in range(hidden.shape[1]):
                    hidden[r, h] = hidden[r, h] * mask[at + np.uint64(h)] if hidden[r, h] > 0 else f32(0)
                hidden[r, 0] = 1

        output, error = values[depth - 1], errors[depth - 1]
        first = step * taken % slots
        for k in range(len(sharpness)):
            sharpness[k], state[1, k] = np.exp(state[0, k]), 0
        for r in range(size):
            for label in range(len(prior)):
                output[r, label] += prior[label]
                error[r, label] = 0
            row, at = np.uint64(batches[i, r]), np.uint64(r * taken)
            for k in range(taken):
                slot = np.uint64(first + k if first + k < slots else first + k - slots)
                winner, loser = winners[row, slot], losers[row, slot]
                pair = pairs[winner * apart, loser * apart]
                margins[at + np.uint64(k)] = (output[r, winner] - output[r, loser]) * sharpness[pair]
        for k in range(len(pulls)):  # 1 / (1 + exp(margin)) to 1e-6, from a polynomial for exp(margin / 32)
            t = min(max(margins[k], f32(-20)), f32(20)) * f32(1 / 32)
            e = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * (f32(1 / 24) + t * f32(1 / 120)))))
            e *= e
            e *= e
            e *= e
            e *= e
            pulls[k] = f32(1) / (f32(1) + e * e)
        for r in range(size):
            row, at = np.uint64(batches[i, r]), np.uint64(r * taken)
            for k in range(taken):
                slot = np.uint64(first + k if first + k < slots else first + k - slots)
                winner, loser = winners[row, slot], losers[row, slot]
                pull = pulls[at + np.uint64(k)] * pair_weights[row] * f32(winner != loser)
                pair = pairs[winner * apart, loser * apart]
                state[1, pair] -= pull * margins[at + np.uint64(k)]
                pull *= sharpness[pair]
                error[r, winner] -= pull
                error[r, loser] += pull

        for layer in range(depth - 1, -1, -1):
            below = values[layer - 1] if layer else inputs[i]
            np.dot(below.T, errors[layer], gradients[layer])
            if layer:
                error = errors[layer - 1]
                np.dot(errors[layer], weights[layer].T, error)
                for r in range(size):
                    for h in range(error.shape[1]):
                        error[r, h] *= f32(below[r, h] > 0)
                    error[r, 0] = 0

        for part in range(2):
            pace, keep = paces[i, part], keeps[i, part]
            for p in range(np.uint64(part * len(sharpness)), np.uint64(state.shape[1] if part else len(sharpness))):
                g = state[1, p] + f32(1e-15)  # keeps the moments of dead units out of the slow denormal range
                mean = state[2, p] + f32(0.1) * (g - state[2, p])
                square = state[3, p] + f32(0.01) * (g * g - state[3, p])
                state[2, p], state[3, p] = mean, square
                state[0, p] = state[0, p] * keep - pace * mean / (np.sqrt(square) + f32(1e-8))


@kernel
def grow(
    bins: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    lottery: np.ndarray,
    tries: int,
    least_leaf: int,
    seed: np.uint64,
    nodes: np.ndarray,
    evidence: np.ndarray,
    cells: np.ndarray,
    side: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Grow an extremely randomised tree on features × rows of `bins`, and return its number of nodes.

    Column 0 of `targets` is each row's weight, and the others are weighted. A node draws `tries` features from
    `lottery`, cuts each at random, and keeps the cut that explains most on its first `len(cells)` rows. `rows` must be
    shuffled, and ends up sorted by leaf. A row of `nodes` is: start, stop, feature, cut, and the left child or 0; the
    right child follows the left one. `evidence` adds up, per feature, the variance that its cuts explained beyond
    chance, and what chance would have explained.
    """
    width, count, node = targets.shape[1], 1, 0
    nodes[0, 0], nodes[0, 1] = 0, len(rows)
    while node < count:
        start, stop = nodes[node, 0], nodes[node, 1]
        size = stop - start if stop - start < len(cells) else len(cells)
        nodes[node, 4] = 0
        node += 1
        if size < 2 * least_leaf and stop - start < 2 * least_leaf:
            continue
        least = (least_leaf * size + stop - start - 1) // (stop - start)
        spread = 0.0
        for k in range(width):
            total = 0.0
            for i in range(size):
                row = rows[start + i]
                total += targets[row, k]
                spread += targets[row, k] * targets[row, k] / targets[row, 0]
            totals[k] = total
            spread -= total * total / totals[0]
        if spread < 1e-5 * totals[0]:
            continue
        best, chosen, chosen_cut, tried = -1.0, 0, 0, 0
        for _ in range(4 * tries + 16):
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            feature = lottery[((seed >> np.uint64(32)) * np.uint64(len(lottery))) >> np.uint64(32)]
            low, high = 255, 0
            for i in range(size):
                cell = int(bins[feature, rows[np.uint64(start + i)]])
                cells[i] = cell
                low, high = cell if cell < low else low, cell if cell > high else high
            cut = low + ((int((seed >> np.uint64(16)) & np.uint64(65535)) * (high - low)) >> 16)
            left = 0
            for i in range(size):
                left += cells[i] <= cut
            if left < least or size - left < least:
                continue
            smaller, wanted = 0, 2 * left < size
            for i in range(size):
                side[np.uint64(smaller)] = rows[np.uint64(start + i)]
                smaller += (cells[i] <= cut) == wanted
            gain = weight = 0.0
            for k in range(width):
                part = f32(0)
                for i in range(smaller):
                    part += targets[side[i], k]
                weight = weight if k else float(part)
                gain += (part - totals[k] * weight / totals[0]) ** 2
            gain *= totals[0] / (weight * (totals[0] - weight) + 1e-12)
            evidence[feature, 0] += gain - spread / (size - 1)
            evidence[feature, 1] += spread / (size - 1)
            if gain > best or not tried:
                best, chosen, chosen_cut = gain, feature, cut
            tried += 1
            if tried == tries:
                break
        if tried:
            middle, right = start, 0  # the partition is stable, so that each child's rows stay shuffled
            for i in range(start, stop):
                row = rows[np.uint64(i)]
                rows[np.uint64(middle)] = side[np.uint64(right)] = row
                goes_left = int(bins[np.uint64(chosen), row] <= chosen_cut)
                middle += goes_left
                right += 1 - goes_left
            for i in range(right):
                rows[middle + i] = side[i]
            nodes[node - 1, 2], nodes[node - 1, 3], nodes[node - 1, 4] = chosen, chosen_cut, count
            nodes[count, 0], nodes[count, 1], nodes[count + 1, 0], nodes[count + 1, 1] = start, middle, middle, stop
            count += 2
    return count


@kernel
def average(
    nodes: np.ndarray, rows: np.ndarray, known: np.ndarray, shrink: np.float32, sums: np.ndarray, leaves: np.ndarray
) -> None:
    """Fill `leaves` with each leaf's mean targets, shrunk towards its ancestors' (Agarwal et al., ICML 2022).

    A row of `known` holds the weighted targets, and then their weights. A row of `sums` is half as long again, and
    is workspace. The step from a node of weight n to its child counts n / (n + `shrink`).
    """
    both, width = known.shape[1], known.shape[1] // 2
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, 4]
        for k in range(both):
            sums[node, k] = sums[np.uint64(child), k] + sums[np.uint64(child + 1), k] if child else 0
        for i in range(nodes[node, 0], 0 if child else nodes[node, 1]):
            row = rows[i]
            for k in range(both):
                sums[node, k] += known[row, k]
    for k in range(width):
        sums[0, both + k] = sums[0, k] = sums[0, k] / (sums[0, width + k] + f32(1e-6))
    leaf = 0
    for node in range(len(nodes)):
        for k in range(0 if nodes[node, 4] else width):
            leaves[leaf, k] = min(max(sums[node, k], f32(-32767)), f32(32767))
        leaf += nodes[node, 4] == 0
        for child in range(nodes[node, 4], nodes[node, 4] + 2 if nodes[node, 4] else 0):
            at = np.uint64(child)
            for k in range(width):
                mass, plain = np.uint64(width + k), np.uint64(both + k)
                mean = (sums[at, k] + f32(1e-6) * sums[node, plain]) / (sums[at, mass] + f32(1e-6))
                share = sums[node, mass] / (sums[node, mass] + shrink + f32(1e-6))
                sums[at, plain], sums[at, k] = mean, sums[node, k] + share * (mean - sums[node, plain])
