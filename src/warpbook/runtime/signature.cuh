// Makes the compiler write a kernel's parameter types into a table that signature.py reads.
// PTX alone would not do: there, every pointer is just 64 bits.
//
// Each parameter gives three bytes: how it is passed, NumPy's letter for its kind, and its size.
// NumPy has no letter for bfloat16, which is 'E' here.
namespace warpbook_signature {

template <char Kind, int Size>
struct Described {
  static constexpr char kind = Kind, size = Size;
};

// Structs and void have no NumPy type to hold an array to.
template <class T>
struct Element : Described<'V', 1> {};
template <class T>
struct Element<const T> : Element<T> {};
template <class T>
struct Element<volatile T> : Element<T> {};
template <class T>
struct Element<const volatile T> : Element<T> {};
template <class T, decltype(sizeof(0)) N>
struct Element<T[N]> : Element<T> {};
template <class T, decltype(sizeof(0)) N>
struct Element<const T[N]> : Element<T> {};

#define WARPBOOK_ELEMENT(type, kind, scalar) \
  template <>                                \
  struct Element<type> : Described<kind, sizeof(scalar)> {};
#define WARPBOOK_FAMILY(scalar, kind, vector) \
  WARPBOOK_ELEMENT(scalar, kind, scalar)      \
  WARPBOOK_ELEMENT(vector##2, kind, scalar)   \
  WARPBOOK_ELEMENT(vector##3, kind, scalar)   \
  WARPBOOK_ELEMENT(vector##4, kind, scalar)

WARPBOOK_ELEMENT(bool, 'b', bool)
WARPBOOK_ELEMENT(char, 'i', char)
WARPBOOK_FAMILY(signed char, 'i', char)
WARPBOOK_FAMILY(unsigned char, 'u', uchar)
WARPBOOK_FAMILY(short, 'i', short)
WARPBOOK_FAMILY(unsigned short, 'u', ushort)
WARPBOOK_FAMILY(int, 'i', int)
WARPBOOK_FAMILY(unsigned, 'u', uint)
WARPBOOK_FAMILY(long, 'i', long)
WARPBOOK_FAMILY(unsigned long, 'u', ulong)
WARPBOOK_FAMILY(long long, 'i', longlong)
WARPBOOK_FAMILY(unsigned long long, 'u', ulonglong)
WARPBOOK_FAMILY(float, 'f', float)
WARPBOOK_FAMILY(double, 'f', double)

struct Row {
  char passing, kind, size;
};

template <class T>
constexpr Row row = {__is_class(T) ? 's' : 'v', Element<T>::kind, Element<T>::size};
template <class T>
constexpr Row row<T*> = {'w', Element<T>::kind, Element<T>::size};
template <class T>
constexpr Row row<const T*> = {'r', Element<T>::kind, Element<T>::size};
template <class T>
constexpr Row row<T* __restrict__> = row<T*>;

template <class T>
constexpr bool is_const = false;
template <class T>
constexpr bool is_const<const T> = true;

template <class... Parameters>
struct Table {
  Row rows[sizeof...(Parameters) + 1] = {row<Parameters>..., {'.', '.', '.'}};
};

template <class... Parameters>
Table<Parameters...> table_of(void (*)(Parameters...));

// A variable gives its element's row, whether it is const, and then the lengths of its axes.
template <class T, long long... Lengths>
struct Layout {
  long long numbers[sizeof...(Lengths) + 5] = {
      row<T>.passing, row<T>.kind, row<T>.size, is_const<T>, Lengths..., -1};
};
template <class T, decltype(sizeof(0)) N, long long... Lengths>
struct Layout<T[N], Lengths...> {
  Layout<T, Lengths..., N> inner;
};

}  // namespace warpbook_signature
