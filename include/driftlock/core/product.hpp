#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace driftlock {

/// A stage's result while it lives on a device. Back ends derive their own forms from this.
template <class T>
class Resident {
 public:
  virtual ~Resident() = default;
  /// Waits for the device and copies the result to the host.
  [[nodiscard]] virtual T download() const = 0;
};

/// The immutable result of a stage. It stays where it was made, and comes to the host only when
/// `host()` is called, so a chain on one device copies nothing. Copies share the data.
template <class T>
class Product {
 public:
  Product(T value) : state_(std::make_shared<State>()) { state_->host = std::move(value); }
  explicit Product(std::shared_ptr<const Resident<T>> resident)
      : state_(std::make_shared<State>()) {
    state_->resident = std::move(resident);
  }

  /// The reference lasts as long as any copy of the product.
  [[nodiscard]] const T& host() const {
    const std::lock_guard lock(state_->mutex);
    if (!state_->host) state_->host = state_->resident->download();
    return *state_->host;
  }

  /// The device's form of the product, if it has one of type `Form`.
  template <class Form>
  [[nodiscard]] std::shared_ptr<const Form> resident() const {
    return std::dynamic_pointer_cast<const Form>(state_->resident);
  }

  /// The same data on the host, without any tie to a device or file.
  [[nodiscard]] Product detached() const {
    return state_->resident ? Product(state_->resident->download()) : *this;
  }

 private:
  struct State {
    std::mutex mutex;
    std::optional<T> host;
    std::shared_ptr<const Resident<T>> resident;
  };
  std::shared_ptr<State> state_;
};

/// A product that is made only if it is asked for, such as one in a file.
template <class T>
Product<T> deferred(std::function<T()> make) {
  struct Deferred final : Resident<T> {
    explicit Deferred(std::function<T()> given) : make(std::move(given)) {}
    [[nodiscard]] T download() const override { return make(); }

    std::function<T()> make;
  };
  return Product<T>(std::make_shared<const Deferred>(std::move(make)));
}

}  // namespace driftlock
