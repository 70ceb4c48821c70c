#include "phases/operations/resume.hpp"

#include "phases/operations/change.hpp"
#include "phases/operations/found.hpp"
#include "phases/operations/join.hpp"
#include "phases/operations/leave.hpp"
#include "phases/operations/refound.hpp"
#include "phases/operations/seal.hpp"

namespace etcdboot::phases {

std::unique_ptr<Operation> resume_operation(Executor& executor, const node::Journal& journal) {
  return std::visit([&](const auto& record) { return resume(executor, record); }, journal);
}

}  // namespace etcdboot::phases
