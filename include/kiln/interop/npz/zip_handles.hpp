#pragma once

#include <zip.h>

#include <memory>
#include <string>

namespace kiln::detail::npz {

struct zip_closer {
    void operator()(zip_t* archive) const { zip_discard(archive); }
    void operator()(zip_file_t* member) const { zip_fclose(member); }
};

template <class Handle>
using zip_handle = std::unique_ptr<Handle, zip_closer>;

inline std::string zip_message(int code) {
    zip_error_t failure;
    zip_error_init_with_code(&failure, code);
    std::string message = zip_error_strerror(&failure);
    zip_error_fini(&failure);
    return message;
}

} // namespace kiln::detail::npz
