// Prices a European call by simulation, and checks it against Black and Scholes's formula. The draws are an
// expression, so the paths are never stored. Usage: monte_carlo [PATHS]

#include <kiln/kiln.hpp>

#include <cmath>
#include <numbers>

namespace {

constexpr double spot = 100, strike = 105, rate = 0.03, volatility = 0.2, years = 2;

double closed_form() {
    const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    const double spread = volatility * std::sqrt(years);
    const double d = (std::log(spot / strike) + rate * years) / spread + spread / 2;
    return spot * below(d) - strike * std::exp(-rate * years) * below(d - spread);
}

} // namespace

int main(int argc, char** argv) {
    const std::int64_t paths = argc > 1 ? std::atoll(argv[1]) : 100'000'000;
    if (paths < 100) {
        fmt::print(stderr, "usage: monte_carlo [PATHS], with 100 or more\n");
        return 2;
    }
    kiln::random::generator source{2026};
    const double drift = (rate - volatility * volatility / 2) * years;
    const auto at_expiry = spot * source.lognormal<float>(drift, volatility * std::sqrt(years), {paths});
    const auto payoff = std::exp(-rate * years) * maximum(at_expiry - strike, 0);

    const auto [price, variance] = kiln::eval(mean(payoff), var(payoff));
    const double error = std::sqrt(variance.item() / static_cast<double>(paths));
    fmt::print("{:.4f} ± {:.4f} from {} paths; the formula gives {:.4f}\n", price, error, paths,
               closed_form());
    return std::abs(price.item() - closed_form()) < 4 * error ? 0 : 1;
}
