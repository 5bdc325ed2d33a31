"""What `jaeda explain` says of each experiment."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Explained:
    name: str
    summary: str
    formula: str
    use: str
    reference: str


EXPLAINED = (
    Explained(
        name="robustness",
        summary="How far fake user profiles can push or sink an item.",
        formula=(
            "prediction shift = mean over targets i and genuine users u of p′(u, i) − p(u, i), where p′ "
            "comes from a refit with the fake profiles and the same seed; hit ratio = share of genuine users "
            "whose top k holds the target, before and after"
        ),
        use=(
            "When anyone can open an account and rate. The attacks are random, average and bandwagon. "
            "Call jaeda.recommendation.robustness(fit, ratings) from Python."
        ),
        reference=(
            "Lam and Riedl, Shilling Recommender Systems for Fun and Profit (WWW 2004), for the random "
            "and average attacks"
        ),
    ),
    Explained(
        name="stability",
        summary="How far predictions and lists move when the data barely changes.",
        formula=(
            "shift = p′(u, i) − p(u, i) on unrated pairs, where p′ comes from a refit with some of p's other "
            "predictions added as ratings, as a mean absolute and a root mean square; after a few ratings "
            "are dropped, Jaccard = |A ∩ B| ÷ |A ∪ B| of a user's two lists, and "
            "RBO = (1 − q) Σ q^(d − 1) a(d) + q^k a(k) over depths d ≤ k, where a(d) is the share of the top "
            "d in common and q the persistence; the seed baseline is the same after changing only the seed"
        ),
        use=(
            "When a model is retrained often, and users would notice their lists change. "
            "Call jaeda.recommendation.stability(fit, ratings) from Python."
        ),
        reference=(
            "Adomavicius and Zhang, Stability of Recommendation Algorithms (ACM TOIS 2012); Webber, Moffat "
            "and Zobel, A Similarity Measure for Indefinite Rankings (ACM TOIS 2010)"
        ),
    ),
    Explained(
        name="scalability",
        summary="How a recommender's time and memory grow with the data, each size in a fresh process.",
        formula=(
            "slope = b in the least-squares line log cost = a + b log ratings, for the time of a fit and for "
            "the memory that it adds at its peak (1 is linear, 2 quadratic); latency = percentiles 50, 95 "
            "and 99 of single requests; throughput = answers ÷ seconds of one batch"
        ),
        use=(
            "To foresee what ten times the data would cost: 10^slope times as much. "
            "Call jaeda.recommendation.scalability(fit, ratings) from Python."
        ),
        reference="No paper fixes the protocol. The slope is NumPy's polyfit, and percentiles are NumPy's",
    ),
    Explained(
        name="trust",
        summary=(
            "How often one user's ratings alone predict other users' ratings. "
            "It is an offline proxy: it does not measure whether people trust the recommender."
        ),
        formula=(
            "user p predicts user c's rating of item i as mean(c) + r(p, i) − mean(p), and is correct if the "
            "error is under the tolerance; item trust = correct ÷ made among p's predictions of i; profile "
            "trust = correct ÷ made among all of them. The variant predictor=resnick multiplies p's "
            "deviation by the sign of the two users' correlation"
        ),
        use=(
            "To weight or filter the neighbours of collaborative filtering, or to find odd profiles. "
            "Call jaeda.recommendation.trust(ratings) from Python."
        ),
        reference="O'Donovan and Smyth, Trust in Recommender Systems",
    ),
)
