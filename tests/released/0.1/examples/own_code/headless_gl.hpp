#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

/// An OpenGL 4.5 context with no window, in place of an application's own. It opens EGL at run time, so it
/// builds without OpenGL's headers and libraries.
class headless_gl {
public:
    static constexpr unsigned texture_2d = 0x0DE1;

    /// Prefers NVIDIA's driver.
    headless_gl() {
        void* egl = ::dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
        if (egl) find_ = reinterpret_cast<finder>(::dlsym(egl, "eglGetProcAddress"));
        if (!find_ || !find_("eglQueryDevicesEXT")) return;
        std::array<void*, 16> devices{};
        int count = 0;
        call<unsigned>("eglQueryDevicesEXT", 16, devices.data(), &count);
        for (const bool needs_cuda : {true, false}) {
            for (std::size_t i = 0; i < static_cast<std::size_t>(count) && !is_current(); ++i) {
                if (!needs_cuda || has_cuda(devices[i])) open(devices[i]);
            }
        }
    }
    headless_gl(const headless_gl&) = delete;
    headless_gl& operator=(const headless_gl&) = delete;
    ~headless_gl() {
        if (!is_current()) return;
        call<unsigned>("eglMakeCurrent", display_, none, none, none);
        call<unsigned>("eglTerminate", display_);
    }

    bool is_current() const { return display_ != nullptr; }
    bool is_nvidia() const { return is_nvidia_; }

    unsigned make_buffer(const void* contents, std::size_t bytes) const {
        constexpr unsigned dynamic_draw = 0x88E8;
        unsigned name = 0;
        call("glCreateBuffers", 1, &name);
        call("glNamedBufferData", name, bytes, contents, dynamic_draw);
        return name;
    }

    void read_buffer(unsigned name, void* target, std::size_t bytes) const {
        call("glGetNamedBufferSubData", name, std::ptrdiff_t{0}, bytes, target);
    }

    unsigned make_rgba_texture(int width, int height) const {
        constexpr unsigned rgba8 = 0x8058;
        unsigned name = 0;
        call("glCreateTextures", texture_2d, 1, &name);
        call("glTextureStorage2D", name, 1, rgba8, width, height);
        return name;
    }

    std::vector<std::uint8_t> read_rgba_texture(unsigned name, int width, int height) const {
        constexpr unsigned rgba = 0x1908, unsigned_byte = 0x1401;
        const int bytes = 4 * width * height;
        std::vector<std::uint8_t> pixels(static_cast<std::size_t>(bytes));
        call("glGetTextureImage", name, 0, rgba, unsigned_byte, bytes, pixels.data());
        return pixels;
    }

private:
    using finder = void* (*)(const char*);
    static constexpr void* none = nullptr;

    template <class Result = void, class... Arguments>
    Result call(const char* function, Arguments... arguments) const {
        return reinterpret_cast<Result (*)(Arguments...)>(find_(function))(arguments...);
    }

    bool has_cuda(void* device) const {
        constexpr int extensions = 0x3055;
        const char* list = call<const char*>("eglQueryDeviceStringEXT", device, extensions);
        return list && std::string_view{list}.find("EGL_NV_device_cuda") != std::string_view::npos;
    }

    void open(void* device) {
        constexpr unsigned platform_device = 0x313F, opengl_api = 0x30A2;
        constexpr int major_version = 0x3098, minor_version = 0x30FB, end = 0x3038;
        constexpr std::array version{major_version, 4, minor_version, 5, end};
        void* display = call<void*>("eglGetPlatformDisplayEXT", platform_device, device, none);
        if (!display || !call<unsigned>("eglInitialize", display, none, none)) return;
        call<unsigned>("eglBindAPI", opengl_api);
        void* context = call<void*>("eglCreateContext", display, none, none, version.data());
        if (!context || !call<unsigned>("eglMakeCurrent", display, none, none, context)) return;
        display_ = display;
        is_nvidia_ = has_cuda(device);
    }

    finder find_ = nullptr;
    void* display_ = nullptr;
    bool is_nvidia_ = false;
};
