#include <backsolve/equation/functions.hpp>

#include <algorithm>
#include <array>
#include <numbers>

namespace backsolve::equation {
namespace {

using E = const Expression&;

constexpr auto functions = std::to_array<Function>({
    {"sin", [](double x) { return std::sin(x); }, [](E x) { return function("cos", x); }},
    {"cos", [](double x) { return std::cos(x); }, [](E x) { return -function("sin", x); }},
    {"tan", [](double x) { return std::tan(x); }, [](E x) { return 1 + pow(function("tan", x), 2); }},
    {"asin", [](double x) { return std::asin(x); }, [](E x) { return 1 / function("sqrt", 1 - x * x); }},
    {"acos", [](double x) { return std::acos(x); }, [](E x) { return -1 / function("sqrt", 1 - x * x); }},
    {"atan", [](double x) { return std::atan(x); }, [](E x) { return 1 / (1 + x * x); }},
    {"sinh", [](double x) { return std::sinh(x); }, [](E x) { return function("cosh", x); }},
    {"cosh", [](double x) { return std::cosh(x); }, [](E x) { return function("sinh", x); }},
    {"tanh", [](double x) { return std::tanh(x); }, [](E x) { return pow(function("sech", x), 2); }},
    {"sech", [](double x) { return 1 / std::cosh(x); }, [](E x) { return -function("sech", x) * function("tanh", x); }},
    {"asinh", [](double x) { return std::asinh(x); }, [](E x) { return 1 / function("sqrt", x * x + 1); }},
    {"acosh", [](double x) { return std::acosh(x); }, [](E x) { return 1 / function("sqrt", x * x - 1); }},
    {"atanh", [](double x) { return std::atanh(x); }, [](E x) { return 1 / (1 - x * x); }},
    {"exp", [](double x) { return std::exp(x); }, [](E x) { return function("exp", x); }},
    {"log", [](double x) { return std::log(x); }, [](E x) { return 1 / x; }},
    {"ln", [](double x) { return std::log(x); }, [](E x) { return 1 / x; }},
    {"log10", [](double x) { return std::log10(x); }, [](E x) { return std::numbers::log10e / x; }},
    {"sqrt", [](double x) { return std::sqrt(x); }, [](E x) { return 0.5 / function("sqrt", x); }},
    {"erf", [](double x) { return std::erf(x); },
     [](E x) { return 2 * std::numbers::inv_sqrtpi * function("exp", -x * x); }},
    {"erfc", [](double x) { return std::erfc(x); },
     [](E x) { return -2 * std::numbers::inv_sqrtpi * function("exp", -x * x); }},
    {"abs", [](double x) { return std::abs(x); }, [](E x) { return function("sign", x); }},
    {"sign", [](double x) { return x == 0 ? 0 : std::copysign(1.0, x); }, [](E) { return Expression(0); }},
});

}  // namespace

const Function* find_function(std::string_view name) {
  const auto* const found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : found;
}

}  // namespace backsolve::equation
