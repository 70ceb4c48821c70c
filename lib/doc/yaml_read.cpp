// Builds trees from yaml-cpp's parser events. Its own node API accepts cyclic aliases, ignores `<<` and has no limits.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include "lib/diag/error.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/yaml.hpp"

namespace etcdboot::doc {
namespace {

[[noreturn]] void refuse_file(const Origin& origin, std::string what, std::string fix) {
  throw Error(Exit::invalid, {{origin, std::move(what), std::move(fix)}});
}

[[noreturn]] void refuse_nesting(const Origin& origin) {
  refuse_file(origin, fmt::format("values are nested more than {} deep", max_nesting), "flatten the file");
}

[[noreturn]] void refuse_size(const Origin& origin) {
  refuse_file(origin,
              fmt::format("the file passes the limit of {} values or {} MB of text, with each alias expanded",
                          max_values, max_expanded_size >> 20U),
              "remove what is not kubeadm config");
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, Merges merges) : source_(std::move(source)), merges_(merges) {}

  std::vector<Value> take_documents() { return std::move(documents_); }
  /// Where the last scalar that was read begins. All before that is valid.
  const YAML::Mark& last_scalar() const { return last_scalar_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray "," the parser yields empty documents for ever, without moving.
    if (mark.pos == last_start_) refuse_file(at(mark), "this is not valid YAML: stray punctuation", "remove it");
    last_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish({Value(Value::Kind::null, "", mark.line + 1), anchor});
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    last_scalar_ = mark;
    const bool plain = tag == "?" || tag.ends_with(":int") || tag.ends_with(":bool");
    const auto kind = plain ? kind_of_plain(text) : Value::Kind::string;
    finish({Value(kind == Value::Kind::null ? Value::Kind::string : kind, text, mark.line + 1), anchor});
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse_file(at(mark), "this alias refers to a value that holds it", "break the cycle");
    charge(found->second, open_.size(), at(mark));
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Pending {
    Value value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool awaits_value = false;
  };

  Origin at(const YAML::Mark& mark) const { return {source_, mark.line + 1}; }

  void count(std::size_t text_size, int line) {
    size_ += text_size;
    if (++values_ > max_values || size_ > max_expanded_size) refuse_size({source_, line});
  }

  // Counts a copy of `value` against the limits, before it is made.
  void charge(const Value& value, std::size_t depth, const Origin& origin) {
    if (depth > max_nesting) refuse_nesting(origin);
    count(value.str().size(), origin.line);
    for (const auto& item : value.items()) charge(item, depth + 1, origin);
    for (const auto& entry : value.entries()) {
      count(entry.key.size(), origin.line);
      charge(entry.value, depth + 1, origin);
    }
  }

  void open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= max_nesting) refuse_nesting(at(mark));
    open_.push_back({Value(kind, "", mark.line + 1), anchor});
  }

  void close() {
    auto done = std::move(open_.back());
    open_.pop_back();
    if (done.value.find("<<") != nullptr) resolve_merges(done.value);
    finish(std::move(done));
  }

  void resolve_merges(Value& map) const {
    std::set<std::string> keys;
    if (merges_ == Merges::own_key_wins) {
      for (const auto& entry : map.entries()) keys.insert(entry.key);
    }
    std::vector<Entry> merged;
    const auto take = [&](Value& source) {
      if (!source.is_map()) refuse_file({source_, source.line()}, "<< can merge maps only", "point it at a map");
      for (auto& entry : source.entries()) {
        if (keys.insert(entry.key).second) merged.push_back(std::move(entry));
      }
    };
    for (auto place = map.entries().size(); place-- > 0;) {
      auto& entry = map.entries()[place];
      keys.insert(entry.key);
      if (entry.key != "<<") continue;
      if (!entry.value.is_list()) take(entry.value);
      for (auto& item : entry.value.items()) take(item);
    }
    map.erase("<<");
    std::ranges::move(merged, std::back_inserter(map.entries()));
  }

  void finish(Pending done) {
    count(done.value.str().size(), done.value.line());
    if (done.anchor != YAML::NullAnchor) {
      charge(done.value, 0, {source_, done.value.line()});
      anchors_[done.anchor] = done.value;
    }
    attach(std::move(done.value));
  }

  void attach(Value value) {
    if (open_.empty()) {
      if (!value.is_null()) documents_.push_back(std::move(value));
      return;
    }
    auto& parent = open_.back();
    if (parent.value.is_list()) return parent.value.push(std::move(value));
    if (parent.awaits_value) {
      parent.value.entries().back().value = std::move(value);
    } else {
      parent.value.entries().push_back({value.str(), {}, value.line()});
    }
    parent.awaits_value = !parent.awaits_value;
  }

  std::string source_;
  Merges merges_;
  std::vector<Value> documents_;
  std::vector<Pending> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::size_t values_ = 0;
  std::size_t size_ = 0;
  int last_start_ = -1;
  YAML::Mark last_scalar_;
};

// The parser queues every token of a [...] or {...} before its first event, so their number is bounded beforehand.
void bound_flow_tokens(std::string_view text, const std::string& source) {
  std::size_t tokens = 0;
  std::size_t depth = 0;
  bool in_word = false;
  for (const char letter : text) {
    const bool opens = letter == '[' || letter == '{';
    const bool closes = letter == ']' || letter == '}';
    const bool indicator = std::string_view(":?\"'&*!").find(letter) != std::string_view::npos;
    if (opens) ++depth;
    if (closes && depth > 0) --depth;
    if (opens || closes || letter == ',' || (depth > 0 && indicator && !(in_word && letter == '"'))) ++tokens;
    in_word = letter != ' ' && letter != '"' && !opens && letter != ',' && letter != ':';
    if (tokens <= max_values) continue;
    if (depth > max_nesting) refuse_nesting({source});
    refuse_size({source});
  }
}

// Where a quoted string that starts at `start` ends, or npos.
std::size_t closing_quote(const std::string& text, std::size_t start) {
  const char quote = text[start];
  for (auto place = start + 1; place + 1 < text.size(); ++place) {
    const bool escapes = quote == '"' ? text[place] == '\\' : text[place] == quote && text[place + 1] == quote;
    if (!escapes && text[place] == quote) return place;
    if (escapes) ++place;
  }
  return std::string::npos;
}

// The first line that may be at fault. A string that spans lines and ends properly may hold anything.
int first_suspect(const std::string& text, const Strings& lines, const YAML::Mark& last_scalar) {
  const auto start = std::min(static_cast<std::size_t>(last_scalar.pos), text.size() - 1);
  const auto first = static_cast<std::size_t>(last_scalar.line);
  auto next = first;
  if (text[start] == '|' || text[start] == '>') {
    const auto indent = [&](std::size_t index) { return lines[index].find_first_not_of(' '); };
    for (++next; next < lines.size() && indent(next) > indent(first);) ++next;
  } else if (const auto end = text[start] == '"' || text[start] == '\'' ? closing_quote(text, start) : text.npos;
             end != text.npos && std::string_view(" \r\n,]}").find(text[end + 1]) != text.npos) {
    const auto spanned = static_cast<std::size_t>(std::count(&text[start], &text[end], '\n'));
    if (spanned != 0) next += spanned + 1;
  }
  return static_cast<int>(next) + 1;
}

// yaml-cpp reports the line where it gave up, but the most common mistakes are on an earlier line.
[[noreturn]] void refuse_syntax(const YAML::Exception& error, const YAML::Mark& last_scalar, const std::string& text,
                                const std::string& source) {
  const auto lines = text::split(text, '\n');
  const int reported = std::clamp(error.mark.line + 1, 1, std::max(static_cast<int>(lines.size()) - 2, 1));
  for (int number = first_suspect(text, lines, last_scalar); number <= reported; ++number) {
    const auto& line = lines.at(static_cast<std::size_t>(number) - 1);
    const auto content = text::trim(line);
    if (content.empty() || content.starts_with('#')) continue;
    if (line.find('\t') < line.find_first_not_of(" \t")) {
      refuse_file({source, number}, "this is not valid YAML: the line is indented with a tab", "indent with spaces");
    }
    if (text::has(line, ":\u00a0") || content.starts_with("\u00a0")) {
      refuse_file({source, number},
                  "this is not valid YAML: the line has a no-break space, as text from a web page may",
                  "type a plain space there");
    }
    if (content.starts_with("//"))
      refuse_file({source, number}, "this is not valid YAML or JSON: // starts no comment", "remove the line");
    if (content.starts_with("```"))
      refuse_file({source, number}, "this is not valid YAML: the line is a Markdown fence", "remove it");
    const auto quote = content.find_first_of("\"'");
    if (quote != std::string::npos && quote < content.find(" #") && content.rfind(content[quote]) == quote &&
        (quote == 0 || content[quote - 1] == ' ')) {
      refuse_file({source, number}, "this is not valid YAML: a quote is never closed", "close it");
    }
  }
  refuse_file({source, reported}, "this is not valid YAML: " + error.msg,
              "check the indentation, quotes and brackets here and just above");
}

}  // namespace

std::vector<Value> read_yaml(std::string_view bytes, const std::string& source, Merges merges) {
  if (bytes.size() > max_file_size) {
    refuse_file({source}, fmt::format("the file is larger than the limit of {} MB", max_file_size >> 20U),
                "name a config file");
  }
  auto text = decode_text(bytes, source);
  bound_flow_tokens(text, source);
  // yaml-cpp accepts an unclosed quote that runs to a final line break. A comment after it makes that an error.
  text += text.ends_with('\n') ? "#\n#" : "\n#\n#";
  std::istringstream stream(text);
  TreeBuilder builder(source, merges);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    refuse_syntax(error, builder.last_scalar(), text, source);
  }
  return builder.take_documents();
}

}  // namespace etcdboot::doc
