#include "page/page.hpp"

#include "base/text.hpp"
#include "io/atomic_file.hpp"
#include "page/drawings.hpp"
#include "plan_tables.hpp"

namespace sennit::cli {
namespace {

constexpr std::string_view style_sheet =
#include "style.css.inc"
    ;

/// The policy is a second line of defence: were a name to slip through, it could do nothing.
constexpr std::string_view preamble = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

struct Section {
  std::string id;
  std::string title;
  Markup content;
};

Markup note(const Markup& content) {
  return {"p", {}, content};
}

Markup panel(const Markup& content) {
  return {"div", {{"class", "panel"}}, content};
}

Markup draw_table(const Table& table, const char* if_empty) {
  if (table.rows.empty()) {
    return note(if_empty);
  }
  const auto style = [](const Column& column) { return column.numeric ? "number" : "words"; };
  Markup headings;
  for (const Column& column : table.columns) {
    headings += Markup("th", {{"class", style(column)}}, column.heading);
  }
  Markup rows("tr", {}, headings);
  for (const std::vector<std::string>& row : table.rows) {
    Markup cells;
    for (size_t i = 0; i < row.size(); ++i) {
      cells += Markup("td", {{"class", style(table.columns[i])}}, row[i]);
    }
    rows += Markup("tr", {{"class", row.front().empty() ? "continues" : "starts"}}, cells);
  }
  return panel(Markup("table", {}, rows));
}

Section table_section(const char* id, const Table& table, const char* if_empty) {
  return {id, table.title, draw_table(table, if_empty)};
}

Markup draw_totals(const Table& totals) {
  Markup items;
  for (const std::vector<std::string>& row : totals.rows) {
    items += Markup("div", {}, Markup("dt", {}, row[0]) + Markup("dd", {}, row[1]));
  }
  return {"dl", {}, items};
}

Markup legend() {
  return note(
      Markup("span", {{"class", "key"}}, "one writer") +
      Markup("span", {{"class", "key joined"}}, "several writers, as in a concat in place"));
}

Markup arena_section(const Explanation& explanation) {
  if (explanation.arena_bytes == 0) {
    return note("This plan needs no working memory.");
  }
  return note("Each buffer, by the steps that need it and the bytes that it takes. Point at one "
              "for its name, and click it for its first step.") +
         legend() + panel(draw_arena(explanation));
}

Markup graph_section(const Explanation& explanation, const std::optional<Profile>& profile) {
  return note("Steps run from top to bottom, each with the nodes fused into it. A line is a "
              "buffer, from its writers down to its readers.") +
         legend() + panel(draw_graph(explanation, profile));
}

Markup profile_section(const Table& table) {
  return note(table.title + ". Operations are counted as the model states them, so a step that "
                            "needs fewer, as with Winograd, can exceed the peak.") +
         draw_table(table, "This plan has no steps.");
}

} // namespace

void write_page(const std::filesystem::path& file, const std::filesystem::path& model,
                const Explanation& explanation, const std::optional<Profile>& profile) {
  std::vector<Section> sections{
      {"arena", "Arena", arena_section(explanation)},
      {"graph", "Fused graph", graph_section(explanation, profile)},
      table_section("placements", placement_table(explanation), "This model has none."),
      table_section("copies", copy_table(explanation), "No step only moves elements.")};
  if (profile) {
    sections.push_back({"profile", "Profile", profile_section(profile_table(*profile))});
  }

  const std::string name = model.filename();
  Markup links;
  Markup body = draw_totals(total_table(explanation));
  for (const auto& [id, title, content] : sections) {
    links += Markup("a", {{"href", '#' + id}}, title);
    body += Markup("section", {{"id", id}}, Markup("h2", {}, title) + content);
  }
  const Markup header("header", {}, Markup("h1", {}, name) + Markup("nav", {}, links));
  io::write_atomically(file, text(preamble, Markup("title", {}, name + " · Sennit").source(),
                                  "\n<style>", style_sheet, "</style>\n",
                                  (header + Markup("main", {}, body)).source(), "\n</html>\n"));
}

} // namespace sennit::cli
