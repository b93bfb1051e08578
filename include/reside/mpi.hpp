// Ranks over MPI. It is all in this header, so that it compiles with the caller's own MPI.
#pragma once

#include <mpi.h>

#include <list>
#include <reside/communicator.hpp>

namespace reside::mpi {

/// It works on a duplicate of the communicator, and calls MPI only on its caller's thread.
class Transport final : public reside::Transport {
 public:
  explicit Transport(MPI_Comm given) {
    int initialized = 0;
    MPI_Initialized(&initialized);
    if (initialized == 0) throw Error("MPI_Init must come before a reside::Communicator");
    check(MPI_Comm_dup(given, &comm_));
    check(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(comm_, &rank_));
    check(MPI_Comm_size(comm_, &size_));
  }
  ~Transport() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&comm_);
  }
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  unsigned rank() const override { return rank_; }
  unsigned size() const override { return size_; }

  void start_sum(std::span<std::int64_t> words) override {
    check(MPI_Iallreduce(MPI_IN_PLACE, words.data(), count(words), MPI_INT64_T, MPI_SUM, comm_,
                         add()));
  }
  void start_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    check(MPI_Iallgather(own.data(), count(own), MPI_BYTE, all.data(), count(own), MPI_BYTE, comm_,
                         add()));
  }
  void start_send(unsigned to, std::span<const std::byte> bytes) override {
    check(
        MPI_Isend(bytes.data(), count(bytes), MPI_BYTE, static_cast<int>(to), kData, comm_, add()));
  }
  void start_receive(unsigned from, std::span<std::byte> bytes) override {
    check(MPI_Irecv(bytes.data(), count(bytes), MPI_BYTE, static_cast<int>(from), kData, comm_,
                    add(count(bytes))));
  }

  bool has_ended() override {
    int ended = 0;
    statuses_.resize(requests_.size());
    const int code = MPI_Testall(count(requests_), requests_.data(), &ended, statuses_.data());
    for (std::size_t i = 0; code == MPI_ERR_IN_STATUS && i < statuses_.size(); ++i) {
      if (statuses_[i].MPI_ERROR != MPI_ERR_PENDING) check(statuses_[i].MPI_ERROR);
    }
    check(code);
    if (ended == 0) return false;
    for (std::size_t i = 0; i < statuses_.size(); ++i) {
      if (expected_[i] >= 0 && bytes_of(statuses_[i]) != expected_[i])
        throw Error("rank " + std::to_string(statuses_[i].MPI_SOURCE) +
                    " sent less than was expected");
    }
    requests_.clear();
    expected_.clear();
    return true;
  }

  void notify(unsigned to, const std::string& text) override {
    const std::string& kept = notices_.emplace_back(text);
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Isend(kept.data(), count(kept), MPI_BYTE, static_cast<int>(to), kNotice, comm_,
                  &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  }

  std::optional<Notice> next_notice() override {
    int found = 0;
    MPI_Status status{};
    if (MPI_Iprobe(MPI_ANY_SOURCE, kNotice, comm_, &found, &status) != MPI_SUCCESS || found == 0)
      return {};
    std::string text(bytes_of(status), '\0');
    MPI_Recv(text.data(), count(text), MPI_BYTE, status.MPI_SOURCE, kNotice, comm_,
             MPI_STATUS_IGNORE);
    return Notice{static_cast<unsigned>(status.MPI_SOURCE), text};
  }

 private:
  static constexpr int kData = 0;
  static constexpr int kNotice = 1;

  template <class Range>
  static int count(const Range& range) {
    return static_cast<int>(range.size());
  }

  static int bytes_of(const MPI_Status& status) {
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    return bytes;
  }

  static void check(int code) {
    if (code == MPI_SUCCESS) return;
    std::string text(MPI_MAX_ERROR_STRING, '\0');
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    throw Error(text.substr(0, length));
  }

  MPI_Request* add(int expected_bytes = -1) {
    expected_.push_back(expected_bytes);
    return &requests_.emplace_back(MPI_REQUEST_NULL);
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::vector<MPI_Request> requests_;
  std::vector<int> expected_;
  std::vector<MPI_Status> statuses_;
  std::list<std::string> notices_;
};

/// All ranks of `comm` call it.
inline Communicator communicator(MPI_Comm comm, Seconds patience = kDefaultPatience) {
  return Communicator(std::make_unique<Transport>(comm), patience);
}

}  // namespace reside::mpi
