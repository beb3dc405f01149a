#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/infrared/radiometry.hpp>
#include <backsolve/numeric/elementary.hpp>

#include <array>

namespace backsolve::infrared {
namespace {

constexpr std::array<std::pair<const char*, double Response::*>, 5> planck_constants{
    std::pair{"planck_r1", &Response::r1}, std::pair{"planck_r2", &Response::r2}, std::pair{"planck_b", &Response::b},
    std::pair{"planck_f", &Response::f}, std::pair{"planck_o", &Response::o}};

bool describes_response(const std::string& name) {
  return name.starts_with("planck_") || name == "response" || name == "exponent" || name == "camera";
}

Attributes with_defaults(Attributes settings) {
  constexpr double room = zero_celsius + 20;
  settings.merge(Attributes{{"emissivity", 1.0},
                            {"reflected_temperature", room},
                            {"air_temperature", room},
                            {"distance", 0.0},
                            {"humidity", 0.5},
                            {"window_transmission", 1.0},
                            {"air_x", 1.9},
                            {"air_alpha1", 0.006569},
                            {"air_alpha2", 0.01262},
                            {"air_beta1", -0.002276},
                            {"air_beta2", -0.00667}});
  settings.try_emplace("window_temperature", settings.at("air_temperature"));
  Response::from(settings).store(settings);
  return settings;
}

/// exp(−kd) if an attenuation k is given, else the camera makers' two-term fit in distance and water vapour.
double transmission_of_air(const Attributes& settings) {
  const auto get = [&](const char* name) { return settings.required_number(name); };
  if (settings.contains("attenuation")) return std::exp(-get("attenuation") * get("distance"));
  const double t = get("air_temperature") - zero_celsius;
  const double water = get("humidity") * std::exp(1.5587 + t * (0.06939 + t * (-2.7816e-4 + t * 6.8455e-7)));
  const auto term = [&](const char* alpha, const char* beta) {
    return std::exp(-std::sqrt(get("distance")) * (get(alpha) + get(beta) * std::sqrt(water)));
  };
  return get("air_x") * term("air_alpha1", "air_beta1") + (1 - get("air_x")) * term("air_alpha2", "air_beta2");
}

double share(const Attributes& settings, const char* name, const char* option) {
  const double value = settings.required_number(name);
  if (value <= 0 || value > 1) fail("the stored {} is {:.4g}, not in (0, 1]; give {}", name, value, option);
  return value;
}

}  // namespace

Response Response::from(const Attributes& attributes) {
  Response response;
  if (attributes.text("response") == "power") response.exponent = attributes.required_number("exponent");
  for (const auto& [name, member] : planck_constants) {
    if (attributes.contains(name)) response.*member = attributes.required_number(name);
  }
  if (response.r1 <= 0 || response.r2 <= 0 || response.b <= 0) fail("the camera's calibration constants are not valid");
  return response;
}

void Response::store(Attributes& attributes) const {
  attributes["response"] = exponent > 0 ? "power" : "planck";
  if (exponent > 0) {
    attributes["exponent"] = exponent;
    return;
  }
  for (const auto& [name, member] : planck_constants) attributes[name] = this->*member;
}

void Response::to_signals(std::span<double> kelvins, std::span<double> spreads) const {
  const Response c = *this;
  // `both` gives U and dU/dT.
  const auto convert = [=](const auto& both) {
    with_widest_vectors([=](auto /*width*/) {
#pragma omp simd
      for (std::size_t i = 0; i < spreads.size(); ++i) spreads[i] *= both(kelvins[i]).second;
#pragma omp simd
      for (std::size_t i = 0; i < kelvins.size(); ++i) {
        const double value = both(kelvins[i]).first;
        kelvins[i] = kelvins[i] > 0 ? value : missing;
      }
    });
  };
  if (exponent > 0)
    return convert(
        [c](double t) { return std::pair(std::pow(t, c.exponent), c.exponent * std::pow(t, c.exponent - 1)); });
  convert([c](double t) {
    const double small = numeric::decay(std::abs(c.b / t));
    const double rest = 1 / (1 - c.f * small);
    return std::pair(c.r1 / c.r2 * small * rest - c.o, c.r1 / c.r2 * small * rest * rest * c.b / (t * t));
  });
}

void Response::to_temperatures(std::span<double> signals, std::span<double> spreads) const {
  const Response c = *this;
  // `both` gives T and dT/dU.
  const auto convert = [=](const auto& both) {
    with_widest_vectors([=](auto /*width*/) {
#pragma omp simd
      for (std::size_t i = 0; i < spreads.size(); ++i) {
        const auto found = both(signals[i]);
        signals[i] = found.first;
        spreads[i] *= found.second;
      }
#pragma omp simd
      for (std::size_t i = spreads.size(); i < signals.size(); ++i) signals[i] = both(signals[i]).first;
    });
  };
  if (exponent > 0) {
    return convert([c](double u) {
      const double t = u > 0 ? std::pow(u, 1 / c.exponent) : missing;
      return std::pair(t, t / (c.exponent * u));
    });
  }
  convert([c](double u) {
    const double ratio = c.r1 / c.r2 / (u + c.o);
    const double growth = ratio + c.f;
    const double value = c.b / numeric::logarithm(growth);
    const double t = ((ratio > 0) & (growth > 1) & (growth < infinity)) ? value : missing;
    return std::pair(t, square(t * ratio) * (c.r2 / (c.r1 * c.b)) / growth);
  });
}

double Response::signal(double kelvin) const {
  if (kelvin == 0) return exponent > 0 ? 0 : -o;
  to_signals({&kelvin, 1}, {});
  return kelvin;
}

double Response::slope(double kelvin) const {
  double spread = kelvin > 0 ? 1 : 0;
  if (kelvin > 0) to_signals({&kelvin, 1}, {&spread, 1});
  return spread;
}

Radiometry::Radiometry(const Attributes& settings)
    : settings_(with_defaults(settings)),
      response_(Response::from(settings_)),
      emissivity_(share(settings_, "emissivity", "--emissivity")),
      air_transmission_(transmission_of_air(settings_)) {
  if (!(air_transmission_ > 0 && air_transmission_ <= 1 + 1e-6)) {
    fail(
        "the air's transmission comes to {:.4g} at {:.4g} m, which is past the reach of its model; check "
        "--distance, "
        "or give --attenuation",
        air_transmission_, settings_.required_number("distance"));
  }
  const double window = share(settings_, "window_transmission", "--window-transmission");
  const auto emitted = [&](const char* name) {
    const double kelvin = settings_.required_number(name);
    if (kelvin < 0) fail("the stored {} is {:.4g} K, which is not plausible; give it as an option", name, kelvin);
    return response_.signal(kelvin);
  };
  transmission_ = window * air_transmission_;
  reflected_ = emitted("reflected_temperature");
  reflected_slope_ = response_.slope(settings_.required_number("reflected_temperature"));
  path_ = window * (1 - air_transmission_) * emitted("air_temperature") + (1 - window) * emitted("window_temperature");
}

void Radiometry::to_signals(std::span<double> kelvins, std::span<double> spreads,
                            std::span<const double> emissivities) const {
  response_.to_signals(kelvins, spreads);
  const auto gain = [&](std::size_t i) {
    return transmission_ * (emissivities.empty() ? emissivity_ : emissivities[i]);
  };
  for (std::size_t i = 0; i < kelvins.size(); ++i)
    kelvins[i] = gain(i) * (kelvins[i] - reflected_) + transmission_ * reflected_ + path_;
  for (std::size_t i = 0; i < spreads.size(); ++i) spreads[i] *= gain(i);
}

void Radiometry::to_temperatures(std::span<double> signals, std::span<double> spreads, const Surfaces& surfaces) const {
  with_widest_vectors([signals, spreads, surfaces, reflected = reflected_, path = path_, gain = 1 / transmission_,
                       reflected_std = reflected_slope_ * surfaces.reflected_std](auto /*width*/) {
#pragma omp simd
    for (std::size_t i = 0; i < signals.size(); ++i)
      signals[i] = reflected + ((signals[i] - path) * gain - reflected) / surfaces.emissivity[i];
#pragma omp simd
    for (std::size_t i = 0; i < spreads.size(); ++i) {
      const double emissivity = surfaces.emissivity[i];
      spreads[i] = std::sqrt(square(gain * spreads[i]) + square((signals[i] - reflected) * surfaces.emissivity_std[i]) +
                             square((1 - emissivity) * reflected_std)) /
                   emissivity;
    }
  });
  response_.to_temperatures(signals, spreads);
}

std::string Radiometry::describe(const PixelShares& stated, bool has_map) const {
  std::string emissivity = fmt::format("{:.4g}", emissivity_);
  if (has_map) emissivity = stated.by_label.empty() ? "from a map" : "by region and elsewhere " + emissivity;
  const auto get = [&](const char* name) { return settings_.required_number(name); };
  std::string text =
      fmt::format("emissivity {}, reflected {:.4g} C, air {:.4g} C at {:.3g} % over {:.4g} m (transmission {:.4f})",
                  emissivity, get("reflected_temperature") - zero_celsius, get("air_temperature") - zero_celsius,
                  100 * get("humidity"), get("distance"), air_transmission_);
  if (get("window_transmission") < 1) {
    text += fmt::format(", window {:.4g} at {:.4g} C", get("window_transmission"),
                        get("window_temperature") - zero_celsius);
  }
  return text;
}

Attributes camera_constants(const Attributes& settings) {
  Attributes constants = settings;
  std::erase_if(constants, [](const auto& entry) {
    return !describes_response(entry.first) && (!entry.first.starts_with("air_") || entry.first == "air_temperature");
  });
  return constants;
}

Attributes overridden(Attributes settings, const Attributes& overrides) {
  if (overrides.contains("response"))
    std::erase_if(settings, [](const auto& entry) { return describes_response(entry.first); });
  for (const auto& [name, value] : overrides) settings[name] = value;
  return settings;
}

}  // namespace backsolve::infrared
