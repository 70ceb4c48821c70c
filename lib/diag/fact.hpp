#pragma once

#include <string>
#include <utility>

namespace etcdboot {

/// An observation: yes, no, or unknown with its cause. It is not a bool, so that "cannot tell" never passes for "no".
class Fact {
 public:
  Fact() = default;
  static Fact known(bool holds) { return {holds ? Answer::yes : Answer::no, ""}; }
  static Fact unknown(std::string cause) { return {Answer::unknown, std::move(cause)}; }

  bool is_yes() const { return answer_ == Answer::yes; }
  bool is_no() const { return answer_ == Answer::no; }
  bool is_unknown() const { return answer_ == Answer::unknown; }
  const std::string& cause() const { return cause_; }

 private:
  enum class Answer { yes, no, unknown };
  Fact(Answer answer, std::string cause) : answer_(answer), cause_(std::move(cause)) {}

  Answer answer_ = Answer::unknown;
  std::string cause_;
};

}  // namespace etcdboot
