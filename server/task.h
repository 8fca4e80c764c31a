#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/admission.h"
#include "server/job.h"

namespace cytomill {

// An admitted job on its way through the stages. One thread holds it at a time.
class Task {
 public:
  Task(Job job, Admission::Ticket ticket, JobDone done);

  [[nodiscard]] bool is_decoded() const;
  // The inputs that the back end may be able to decode itself.
  [[nodiscard]] std::vector<const Source*> batch_sources() const;
  // `images` answers batch_sources(), in order. Null ones are left for decode_on_cpu.
  void accept_batch(std::span<ResidentPtr> images, std::string_view decoder, const StageTime& time);
  void decode_on_cpu();
  void run(Lane& lane, const std::string& lane_name);
  void encode();

  // Bracket each stay in a queue. Leaving throws if the job was cancelled.
  void enter_queue();
  void leave_queue();

  // Each frees the task, and with it its place in the server, before it reports.
  static void succeed(std::unique_ptr<Task> task);
  static void fail(std::unique_ptr<Task> task, const Error& error);

 private:
  template <class Work>
  void timed(const char* stage, const Work& work);
  void encode_outlines(const OutlineSource& source);

  Admission::Ticket ticket_;  // First, so that it is given up last.
  Job job_;
  JobDone done_;
  std::vector<std::optional<Decoded>> decoded_;
  std::vector<Data> outputs_;
  JobResult result_;
  double queued_at_ms_;
};

using TaskPtr = std::unique_ptr<Task>;

}  // namespace cytomill
