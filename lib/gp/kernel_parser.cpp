#include <backsolve/core/error.hpp>
#include <backsolve/gp/kernel.hpp>

#include <map>
#include <numeric>

namespace backsolve::gp {
namespace {

constexpr std::size_t longest_kernel = 4000;
constexpr std::size_t deepest_brackets = 20;

class KernelParser {
 public:
  KernelParser(std::string_view text, const Names& inputs, std::string prefix, std::size_t process,
               Parameters& parameters)
      : text_(text),
        rest_(text),
        inputs_(inputs),
        prefix_(std::move(prefix)),
        process_(process),
        parameters_(parameters) {}

  Kernel whole() {
    if (text_.size() > longest_kernel) fail_usage("--kernel has more than {} characters", longest_kernel);
    Kernel kernel = sum(true);
    if (!trim(rest_).empty()) refuse("expected + or *");
    return kernel;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    fail_usage("--kernel '{}': {} at {}", printable(text_, 200), cause,
               trim(rest_).empty() ? "the end" : "'" + printable(trim(rest_), 20) + "'");
  }

  bool accept(char sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  static Kernel joined(KernelKind kind, std::vector<Kernel> parts) {
    return parts.size() == 1 ? std::move(parts[0]) : Kernel{kind, std::move(parts), {}, 0, {}};
  }

  // Each level is told whether it needs an amplitude, or already has one from an earlier factor.
  Kernel sum(bool scaled) {
    std::vector<Kernel> terms{product(scaled, scaled)};
    while (accept('+')) terms.push_back(product(true, scaled));
    return joined(KernelKind::sum, std::move(terms));
  }

  Kernel product(bool scaled, bool absolute) {
    const bool outer = std::exchange(absolute_, absolute_ && absolute);
    std::vector<Kernel> factors{factor(scaled)};
    absolute_ = false;
    while (accept('*')) factors.push_back(factor(false));
    absolute_ = outer;
    return joined(KernelKind::product, std::move(factors));
  }

  Kernel factor(bool scaled) {
    if (!accept('(')) return leaf(scaled);
    if (++depth_ > deepest_brackets) refuse("too many brackets");
    Kernel inner = sum(scaled);
    if (!accept(')')) refuse("expected )");
    --depth_;
    return inner;
  }

  std::vector<std::size_t> input_list() {
    std::vector<std::size_t> list(inputs_.size());
    std::iota(list.begin(), list.end(), 0);
    if (!accept('(')) return list;
    const std::size_t end = rest_.find(')');
    if (end == std::string_view::npos) refuse("expected inputs and )");
    list.clear();
    for (const std::string& name : split(rest_.substr(0, end), ',')) {
      std::size_t index = index_ignoring_case(inputs_, name);
      for (std::size_t i = 0; i < inputs_.size() && index == inputs_.size(); ++i) {
        if (name == fmt::format("#{}", i + 1)) index = i;
      }
      if (name.find('=') != std::string::npos) refuse("brackets name inputs; give values with --fix,");
      if (index == inputs_.size() || std::ranges::count(list, index) > 0)
        refuse(fmt::format("expected one of the inputs ({}), each once,", listing(inputs_)));
      list.push_back(index);
    }
    rest_.remove_prefix(end + 1);
    return list;
  }

  Kernel leaf(bool scaled) {
    const std::string word = lower_case(rest_.substr(0, rest_.find_first_of(" \t+*()")));
    const std::map<std::string, std::string> aliases{{"rbf", "se"}, {"arcsine", "nn"}, {"exponential", "matern12"}};
    const std::string name = aliases.contains(word) ? aliases.at(word) : word;
    if (!contains(kernel_names, name)) refuse("expected one of " + join(kernel_names));
    rest_.remove_prefix(word.size());
    const std::size_t number = ++counts_[name];
    const std::string stem = prefix_ + name + (number > 1 ? fmt::format("_{}.", number) : ".");
    const auto declare = [&](const std::string& what, Role role, std::size_t input = 0) {
      return add(parameters_, {.name = stem + what, .role = role, .owner = process_, .input = input});
    };

    Kernel kernel{parse_choice<KernelKind>(name, kernel_names), {}, {}, 0, {}};
    if (scaled) kernel.amplitude = declare("amplitude", absolute_ ? Role::amplitude : Role::shape);
    if (kernel.kind == KernelKind::rq) kernel.shape = declare("shape", Role::shape);
    if (kernel.kind == KernelKind::nn) kernel.shape = declare("bias", Role::shape);
    for (const std::size_t input : input_list()) {
      const bool repeats = kernel.kind == KernelKind::periodic;
      Kernel::Axis axis{input, declare("length." + inputs_[input], repeats ? Role::shape : Role::length, input), 0};
      if (repeats) axis.second = declare("period." + inputs_[input], Role::period, input);
      if (!kernel.is_stationary()) axis.second = declare("centre." + inputs_[input], Role::centre, input);
      kernel.axes.push_back(axis);
    }
    return kernel;
  }

  std::string_view text_;
  std::string_view rest_;
  const Names& inputs_;
  std::string prefix_;
  std::size_t process_;
  Parameters& parameters_;
  std::map<std::string, std::size_t> counts_;
  std::size_t depth_ = 0;
  bool absolute_ = true;  // whether an amplitude here is in the target's units
};

}  // namespace

Kernel parse_kernel(std::string_view text, const Names& inputs, const std::string& prefix, std::size_t process,
                    Parameters& parameters) {
  return KernelParser(text, inputs, prefix, process, parameters).whole();
}

std::string with_periodic_inputs(const std::string& base, const Names& bounded, const Names& periodic) {
  if (periodic.empty()) return base;
  return bounded.empty() ? "periodic" : fmt::format("{}({})*periodic({})", base, join(bounded), join(periodic));
}

std::string kernel_input(const Names& inputs, std::size_t index) {
  const std::string& name = inputs[index];
  return name.find_first_of("(),=#") == std::string::npos && trim(name) == name ? name : fmt::format("#{}", index + 1);
}

std::vector<const Kernel*> Kernel::leaves() const {
  if (parts.empty()) return {this};
  std::vector<const Kernel*> all;
  for (const Kernel& part : parts) std::ranges::copy(part.leaves(), std::back_inserter(all));
  return all;
}

bool Kernel::is_stationary() const {
  return kind != KernelKind::linear && kind != KernelKind::nn && std::ranges::all_of(parts, &Kernel::is_stationary);
}

std::size_t Kernel::smoothness() const {
  const bool is_matern = kind >= KernelKind::matern12 && kind <= KernelKind::matern52;
  std::size_t least =
      is_matern ? static_cast<std::size_t>(kind) - static_cast<std::size_t>(KernelKind::matern12) : SIZE_MAX;
  for (const Kernel& part : parts) least = std::min(least, part.smoothness());
  return least;
}

}  // namespace backsolve::gp
