// A report as one page that needs no other file and no script.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "probe/tables.hpp"

namespace reside::probing {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem; }
h2 { border-bottom: 1px solid #8886; margin-top: 2.5rem; text-transform: capitalize; }
p { margin: .3rem 0; overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
figcaption, summary { font-weight: 600; }
details { margin: 1rem 0; overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .1rem .8rem; text-align: right; }
th:first-child, td:first-child { text-align: left; }
tr:nth-child(even) { background: #8882; }
svg { width: 100%; font-size: 13px; }
svg text { fill: currentColor; }
.failed { color: #d22; font-weight: 600; }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

/// Rows against one of their settings, on two logarithmic axes.
struct Plot {
  std::string_view section;
  const char* title;
  const char* across;
  const char* x_label;
  const char* y_label;
  std::string (*series)(const ProbeRow&);  ///< Empty for a row that isn't shown.
};

std::string step_series(const ProbeRow& row, const char* link, const char* absent) {
  return row.sweep == "steps" && row.name == link && setting(row, absent) == 0 ? row.way : "";
}

constexpr std::array kPlots{
    Plot{"bandwidth", "Bandwidth against size", "bytes", "working set, or bytes a launch", "GB/s",
         [](const ProbeRow& row) {
           return row.sweep == "size" ? row.name : row.sweep == "cold" ? "cold, " + row.way : "";
         }},
    Plot{"phases", "Time a phase, when every block needs all others", "bytes",
         "bytes streamed in a phase", "microseconds",
         [](const ProbeRow& row) { return step_series(row, "all", "state_bytes"); }},
    Plot{"phases", "Time a phase, when a block keeps state and needs its neighbours", "state_bytes",
         "bytes of state", "microseconds",
         [](const ProbeRow& row) { return step_series(row, "neighbours", "bytes"); }},
    Plot{"sync", "Barrier cost against blocks", "blocks", "blocks", "microseconds",
         [](const ProbeRow& row) {
           return row.sweep == "barriers" && !row.name.ends_with("_grouped") ? row.name : "";
         }}};

/// Maps the values that it has been shown onto pixels.
struct Axis {
  void include(double value) {
    least = std::min(least, value / 1.15);
    most = std::max(most, value * 1.15);
  }
  double at(double value) const {
    return std::lerp(from, to, std::log(value / least) / std::log(most / least));
  }

  double from;
  double to;
  double least = HUGE_VAL;
  double most = 0;
};

std::string draw_axes(const Plot& plot, const Axis& x, const Axis& y, double first_x) {
  std::string svg;
  const auto rule = [&](double x1, double y1, double x2, double y2) {
    svg +=
        fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#8884"/>)", x1, y1, x2, y2);
  };
  const auto write = [&](double left, double top, const char* anchor, std::string_view text) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", left, top,
                       anchor, text);
  };
  const bool in_bytes = std::string_view(plot.across).ends_with("bytes");
  const double first = in_bytes ? std::exp2(std::ceil(std::log2(x.least))) : first_x;
  const int doublings = static_cast<int>(std::ceil(std::log2(x.most / first)));
  for (int i = 0; i < doublings; i += 1 + doublings / 8) {
    const double tick = std::ldexp(first, i);
    rule(x.at(tick), y.from, x.at(tick), y.to);
    write(x.at(tick), y.from + 18, "middle",
          in_bytes ? bytes_text(static_cast<std::uint64_t>(std::min(tick, 1e19)))
                   : fmt::format("{:g}", tick));
  }
  const std::vector<double> digits = y.most < 8 * y.least
                                         ? std::vector<double>{1, 1.5, 2, 3, 4, 5, 7}
                                         : std::vector<double>{1, 2, 5};
  for (int power = static_cast<int>(std::floor(std::log10(y.least))); power < std::log10(y.most);
       ++power) {
    for (const double digit : digits) {
      const double tick = digit * std::pow(10, power);
      if (tick < y.least || tick > y.most) continue;
      rule(x.from, y.at(tick), x.to, y.at(tick));
      write(x.from - 8, y.at(tick) + 4, "end", fmt::format("{:g}", tick));
    }
  }
  write((x.from + x.to) / 2, y.from + 40, "middle", plot.x_label);
  write(4, 14, "start", plot.y_label);
  return svg;
}

std::string draw(const ProbeReport& report, const Plot& plot) {
  constexpr std::array kColours{"#0072b2", "#e69f00", "#009e73", "#d55e00",
                                "#cc79a7", "#56b4e9", "#888888"};
  std::map<std::string, std::map<double, const ProbeRow*>> all;
  Axis x{64, 690};
  Axis y{320, 28};
  double first_x = HUGE_VAL;
  for (const ProbeRow& row : report.rows) {
    const auto across = static_cast<double>(setting(row, plot.across));
    if (row.section != plot.section || row.status != ProbeRow::Status::ok || across == 0 ||
        plot.series(row).empty())
      continue;
    all[plot.series(row)][across] = &row;
    first_x = std::min(first_x, across);
    x.include(across);
    y.include(row.low);
    y.include(row.high);
  }
  if (all.empty()) return "";
  std::string svg = fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 900 370" role="img" aria-label="{0}">{1})",
      plot.title, draw_axes(plot, x, y, first_x));
  std::size_t index = 0;
  for (const auto& [name, points] : all) {
    const double legend = 44 + 22.0 * static_cast<double>(index);
    svg += fmt::format(R"(<g stroke="{0}" fill="{0}" stroke-width="2">)",
                       kColours[index++ % kColours.size()]);
    std::string line;
    for (const auto& [across, row] : points) {
      line += fmt::format("{:.1f},{:.1f} ", x.at(across), y.at(row->median));
      svg += fmt::format(
          R"(<path d="M{0:.1f} {1:.1f}V{2:.1f}"/><circle cx="{0:.1f}" cy="{3:.1f}" r="2.5"><title>{4}: {5} {6}</title></circle>)",
          x.at(across), y.at(row->low), y.at(row->high), y.at(row->median), escaped(label(*row)),
          number_text(row->median), escaped(row->unit));
    }
    svg += fmt::format(
        R"(<polyline points="{}" fill="none"/><path d="M706 {}h22"/></g><text x="736" y="{}">{}</text>)",
        line, legend, legend + 4, escaped(name));
  }
  return svg + "</svg></figure>\n";
}

std::string to_html(const Table& table) {
  std::string html = fmt::format("<details{}><summary>{}</summary><table>\n",
                                 table.long_form ? "" : " open", escaped(table.title));
  for (const auto& line : table.lines) {
    html += "<tr>";
    for (const std::string& cell : line)
      html +=
          fmt::format("<{0}>{1}</{0}>", &line == table.lines.data() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table></details>\n";
}

std::string paragraphs(const std::vector<std::string>& lines) {
  std::string html;
  for (const std::string& line : lines) {
    html += fmt::format("<p{}>{}</p>\n", line.starts_with("FAILED") ? R"( class="failed")" : "",
                        escaped(line));
  }
  return html;
}

}  // namespace
}  // namespace reside::probing

std::string reside::ProbeReport::to_html() const {
  using namespace probing;
  std::string html = fmt::format("{0}<title>{1}</title></head><body>\n<h1>{1}</h1>\n{2}", kHead,
                                 "Probe of " + escaped(device.name), paragraphs(preamble(*this)));
  for (const std::string_view section : kSections) {
    const SectionView view = view_of(*this, section);
    if (view.tables.empty() && view.findings.empty()) continue;
    html += fmt::format("<h2>{}</h2>\n{}", section, paragraphs(view.findings));
    for (const Plot& plot : kPlots) {
      if (plot.section == section) html += draw(*this, plot);
    }
    for (const Table& table : view.tables) html += probing::to_html(table);
  }
  return html + "</body></html>\n";
}
