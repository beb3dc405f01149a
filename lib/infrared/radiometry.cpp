#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/infrared/radiometry.hpp>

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

double Response::temperature(double signal) const {
  if (exponent > 0) return signal > 0 ? std::pow(signal, 1 / exponent) : missing;
  const double growth = r1 / (r2 * (signal + o)) + f;
  return signal + o > 0 && growth > 1 ? b / std::log(growth) : missing;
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
    if (kelvin < 0) fail("the stored {} is {:.4g} K; give it as an option", name, kelvin);
    return response_.signal(kelvin);
  };
  transmission_ = window * air_transmission_;
  reflected_ = emitted("reflected_temperature");
  path_ = window * (1 - air_transmission_) * emitted("air_temperature") + (1 - window) * emitted("window_temperature");
}

std::string Radiometry::describe(bool has_map) const {
  const auto get = [&](const char* name) { return settings_.required_number(name); };
  std::string text = fmt::format(
      "emissivity {}, reflected {:.4g} C, air {:.4g} C at {:.3g} % over {:.4g} m (transmission {:.4f})",
      has_map ? "from a map" : fmt::format("{:.4g}", emissivity_), get("reflected_temperature") - zero_celsius,
      get("air_temperature") - zero_celsius, 100 * get("humidity"), get("distance"), air_transmission_);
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
