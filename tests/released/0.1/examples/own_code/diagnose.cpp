// Says whether kiln works on this machine, and how to mend it if not.

#include <kiln/kiln.hpp>

int main() {
    const kiln::diagnosis found = kiln::diagnose();
    std::fputs(found.report.c_str(), stdout);
    return found.is_working ? 0 : 1;
}
