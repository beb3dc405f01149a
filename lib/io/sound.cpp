#include <backsolve/core/error.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/sound.hpp>

#include <sndfile.h>

#include <cmath>

namespace backsolve::io {
namespace {

std::shared_ptr<SNDFILE> open_sound(const File& file, int mode, SF_INFO& info) {
  SNDFILE* sound = sf_open(file.path().c_str(), mode, &info);
  if (sound == nullptr) fail("not a usable sound file: {}", sf_strerror(nullptr));
  return {sound, sf_close};
}

/// The library reads what there is of a cut WAV. Programs that stream one state a length of 0 or 2 GB and more.
void require_whole_wav(const File& file) {
  const bool is_long = file.read(0, 4) == "RF64";
  if (!is_long && file.read(0, 4) != "RIFF") return;
  std::uint64_t stated = 0;
  file.read_exactly(is_long ? 20 : 4, is_long ? 8 : 4, &stated);
  // Some programs state the whole file's length, which is 8 too many.
  if ((is_long || stated < 0x7FFF0000U) && stated > file.size())
    fail("the WAV is cut short: {} of {} bytes", file.size(), stated + 8);
}

}  // namespace

Dataset read_sound(const FilePointer& file) {
  require_whole_wav(*file);
  SF_INFO info{};
  const auto sound = open_sound(*file, SFM_READ, info);
  if (info.frames == SF_COUNT_MAX)
    fail("it does not state its length, as when it was encoded into a pipe; encode it into a file");
  const auto channels = static_cast<std::size_t>(info.channels);
  const auto reader = [file, sound, channels](std::size_t first, std::size_t count) {
    Array slab(Type::float32, {count, channels});
    const auto frames = static_cast<sf_count_t>(count);
    if (sf_seek(sound.get(), static_cast<sf_count_t>(first), SEEK_SET) < 0 ||
        sf_readf_float(sound.get(), slab.values<float>().data(), frames) != frames) {
      fail("the sound file is cut short or damaged after sample {}", first);
    }
    return slab;
  };
  Dataset dataset;
  dataset.put_main({"time_data",
                    {"time", "channel"},
                    {static_cast<std::size_t>(info.frames), channels},
                    Type::float32,
                    {{"sample_freq", static_cast<double>(info.samplerate)}},
                    reader});
  return dataset;
}

void write_wav(const Dataset& dataset, const File& file, Report& report) {
  const Variable samples = dataset.main();
  const double rate = samples.attributes.number("sample_freq").value_or(0);
  if (rate < 1 || rate > 1e9 || rate != std::round(rate) || samples.rank() > 2 || samples.row_size() > 1024) {
    fail("WAV holds a recording of up to 1024 channels at a whole sample rate, and '{}' is none; write HDF5",
         samples.name);
  }
  note_left_out(dataset, dataset.derived(samples), "WAV", report);
  if (!samples.units().empty() || !dataset.model.empty()) report.note("WAV leaves out the units and the model");
  SF_INFO info{};
  info.samplerate = static_cast<int>(rate);
  info.channels = static_cast<int>(samples.row_size());
  info.format = (samples.size() * sizeof(float) > 4'000'000'000 ? SF_FORMAT_RF64 : SF_FORMAT_WAV) | SF_FORMAT_FLOAT;
  const auto sound = open_sound(file, SFM_WRITE, info);
  sf_command(sound.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);  // it holds a time stamp
  samples.for_each_slab([&](std::size_t first, const Array& slab) {
    const auto count = static_cast<sf_count_t>(slab.size());
    if (sf_write_float(sound.get(), slab.as(Type::float32).values<float>().data(), count) != count) {
      fail("cannot write: {}", sf_strerror(sound.get()));
    }
    report.progress(first, samples.rows());
  });
}

}  // namespace backsolve::io
