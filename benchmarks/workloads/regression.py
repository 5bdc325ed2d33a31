import numpy as np

from benchmarks.race import Race, workload


@workload("RMSE, 10M float64", peer="scikit-learn", step=3, goal=8)
def rmse(scale):
    random = np.random.default_rng(0)
    truth = random.standard_normal(10_000_000 * scale)
    pred = random.standard_normal(len(truth))
    pred *= 0.5
    pred += truth

    def ours():
        import jaeda

        return jaeda.regression.rmse(truth, pred)

    def peer():
        from sklearn.metrics import root_mean_squared_error

        return root_mean_squared_error(truth, pred)

    return Race(ours, peer)
