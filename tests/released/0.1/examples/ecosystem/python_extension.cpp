// A Python module whose functions work on NumPy, PyTorch and CuPy arrays of float32 where they lie:
//
//     p = torch.from_dlpack(kiln_example.softmax(scores))

#include <Python.h>

#include <kiln/dlpack.hpp>

namespace {

/// Thrown when a Python exception has been set.
struct python_error {};

using object = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

object owned(PyObject* made) {
    if (!made) throw python_error{};
    return {made, Py_DecRef};
}

template <class Body>
PyObject* translating_errors(PyObject* error_type, Body body) {
    try {
        return body().release();
    } catch (const std::exception& failure) {
        PyErr_SetString(error_type, failure.what());
    } catch (const python_error&) {
    }
    return nullptr;
}

template <class Managed>
constexpr const char* capsule_name =
    std::same_as<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

/// kiln's own stream on that device, which lives as long as the module.
const kiln::stream& stream_on(kiln::device where) {
    static auto& streams = *new std::map<int, kiln::stream>;
    return streams.try_emplace(where.ordinal(), kiln::context{where}).first->second;
}

template <class T, class Managed>
kiln::gpu_view<T> from_capsule(PyObject* capsule, const char* name_when_used, const kiln::stream& ready_on) {
    auto* tensor = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    if (!tensor || PyCapsule_SetName(capsule, name_when_used) != 0) throw python_error{};
    return kiln::from_dlpack<T>(tensor, ready_on);
}

/// Python's from_dlpack: the consumer names its stream, and the producer makes that stream wait.
template <class T>
kiln::gpu_view<T> from_python(PyObject* array) {
    int device_type = 0;
    int ordinal = 0;
    if (!PyArg_ParseTuple(owned(PyObject_CallMethod(array, "__dlpack_device__", nullptr)).get(), "ii",
                          &device_type, &ordinal))
        throw python_error{};
    const bool is_on_gpu = device_type == kDLCUDA || device_type == kDLCUDAManaged;
    const kiln::stream& own = stream_on(is_on_gpu ? kiln::device::cuda(ordinal) : kiln::device::host());
    const kiln::stream_scope on{own};

    const object stream = owned(is_on_gpu ? PyLong_FromVoidPtr(own.native()) : Py_NewRef(Py_None));
    const object keywords = owned(Py_BuildValue("{s:O,s:(ii)}", "stream", stream.get(), "max_version", 1, 0));
    const object method = owned(PyObject_GetAttrString(array, "__dlpack__"));
    PyObject* made = PyObject_VectorcallDict(method.get(), nullptr, 0, keywords.get());
    if (!made && PyErr_ExceptionMatches(PyExc_TypeError)) {
        // A producer from before DLPack 1.0.
        PyErr_Clear();
        PyDict_DelItemString(keywords.get(), "max_version");
        made = PyObject_VectorcallDict(method.get(), nullptr, 0, keywords.get());
    }
    const object capsule = owned(made);
    if (PyCapsule_IsValid(made, capsule_name<DLManagedTensor>))
        return from_capsule<T, DLManagedTensor>(made, "used_dltensor", own);
    return from_capsule<T, DLManagedTensorVersioned>(made, "used_dltensor_versioned", own);
}

/// The Python type that softmax returns.
struct result {
    PyObject base;
    kiln::gpu_array<float>* values;

    static inline PyTypeObject* type = nullptr;

    static kiln::gpu_array<float>& of(PyObject* self) { return *reinterpret_cast<result*>(self)->values; }

    static void destroy(PyObject* self) {
        delete reinterpret_cast<result*>(self)->values;
        PyObject_Free(self);
        Py_DECREF(type);
    }

    static PyObject* device(PyObject* self, PyObject*) {
        const kiln::device where = of(self).context().device();
        return Py_BuildValue("ii", where.is_host() ? kDLCPU : kDLCUDA, std::max(where.ordinal(), 0));
    }

    template <class Managed>
    static object capsule(PyObject* self, const kiln::stream& consumer) {
        return owned(PyCapsule_New(
            kiln::to_dlpack<Managed>(of(self), consumer), capsule_name<Managed>, [](PyObject* dying) {
                // A consumer that takes the tensor renames the capsule.
                if (!PyCapsule_IsValid(dying, capsule_name<Managed>)) return;
                auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(dying, capsule_name<Managed>));
                unused->deleter(unused);
            }));
    }

    static PyObject* share(PyObject* self, PyObject*, PyObject* keywords) {
        return translating_errors(PyExc_BufferError, [&] {
            const auto given = [&](const char* name) {
                PyObject* value = keywords ? PyDict_GetItemString(keywords, name) : nullptr;
                return value == Py_None ? nullptr : value;
            };
            if (given("copy") == Py_True ||
                (given("dl_device") &&
                 PyObject_RichCompareBool(given("dl_device"), owned(device(self, nullptr)).get(), Py_EQ) !=
                     1))
                throw kiln::unsupported("this result is shared where it lies; copy it after from_dlpack");

            // No stream means CUDA's legacy one, which is 1, and -1 asks for no ordering.
            const long long number = given("stream") ? PyLong_AsLongLong(given("stream")) : 1;
            if (PyErr_Occurred()) throw python_error{};
            int major = 0;
            int minor = 0;
            if (given("max_version") && !PyArg_ParseTuple(given("max_version"), "ii", &major, &minor))
                throw python_error{};

            // The consumer may destroy its stream before the tensor, so the tensor is lent to one that lasts.
            const kiln::context owner = of(self).context();
            const kiln::stream& own = stream_on(owner.device());
            object made = major >= 1 ? capsule<DLManagedTensorVersioned>(self, own)
                                     : capsule<DLManagedTensor>(self, own);
            if (!owner.device().is_host() && number != -1)
                kiln::stream::from_native(reinterpret_cast<CUstream_st*>(number), owner).wait(own.record());
            return made;
        });
    }
};

/// It returns with the work queued. Importing the result is what orders the caller's stream after that work.
PyObject* softmax(PyObject*, PyObject* array) {
    return translating_errors(PyExc_ValueError, [&] {
        const auto x = from_python<const float>(array);
        const auto e = exp(x - max(x, {-1}, kiln::keepdims));
        auto values = std::make_unique<kiln::gpu_array<float>>(e / sum(e, {-1}, kiln::keepdims));
        object made = owned(PyType_GenericAlloc(result::type, 0));
        reinterpret_cast<result*>(made.get())->values = values.release();
        return made;
    });
}

PyObject* centre(PyObject*, PyObject* array) {
    return translating_errors(PyExc_ValueError, [&] {
        const auto x = from_python<float>(array);
        const kiln::stream& own = stream_on(x.context().device());
        const kiln::stream_scope on{own};
        x -= mean(x, {-1}, kiln::keepdims);
        // DLPack has no way to make the producer's stream wait for this write.
        own.synchronize();
        return owned(Py_NewRef(Py_None));
    });
}

} // namespace

PyMODINIT_FUNC PyInit_kiln_example() {
    static std::array<PyMethodDef, 3> methods{
        {{"__dlpack__", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(result::share)),
          METH_VARARGS | METH_KEYWORDS, nullptr},
         {"__dlpack_device__", result::device, METH_NOARGS, nullptr}}};
    static std::array<PyType_Slot, 3> slots{
        {{Py_tp_dealloc, reinterpret_cast<void*>(result::destroy)}, {Py_tp_methods, methods.data()}}};
    static PyType_Spec specification{"kiln_example.Result", sizeof(result), 0,
                                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
    static std::array<PyMethodDef, 3> functions{
        {{"softmax", softmax, METH_O, "Along the last axis. Pass the result to a from_dlpack."},
         {"centre", centre, METH_O, "Subtracts the mean along the last axis, in place."}}};
    static PyModuleDef definition{PyModuleDef_HEAD_INIT,
                                  "kiln_example",
                                  nullptr,
                                  -1,
                                  functions.data(),
                                  nullptr,
                                  nullptr,
                                  nullptr,
                                  nullptr};

    result::type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&specification));
    return result::type ? PyModule_Create(&definition) : nullptr;
}
