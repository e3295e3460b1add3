! Makes a page fault at each TOUCH, and prints its line and address. The comment there gives the
! data_path and the type that it must get, and for a heap block its holder.
#define TOUCH(place) call drop_page(loc(place), __LINE__); sink = place

module faults
  use iso_c_binding
  implicit none
  real(8), volatile :: sink
  integer, volatile :: n = 100, low = -7
  interface
    integer(c_int) function madvise(start, length, advice) bind(c)
      import
      integer(c_intptr_t), value :: start, length
      integer(c_int), value :: advice
    end function
  end interface
contains
  subroutine drop_page(address, line)
    integer(8), value :: address
    integer, value :: line
    integer, parameter :: dont_need = 4
    print '(i0, 1x, i0)', line, address
    if (madvise(address - modulo(address, 4096_8), 4096_8, dont_need) /= 0) stop 1
  end subroutine
end module

module fields
  use faults
  implicit none
  type cell
    real(8) :: mass, heat
  end type
  type, extends(cell) :: wet_cell
    real(8) :: water(126)
  end type
  type patch
    integer :: id
    real(4) :: flux(0:2, -1:1)
    character(len=7) :: label
    type(cell) :: corners(2, 2)
    real(8) :: last(1)
  end type
  type tile
    integer :: id
    real(8), allocatable :: density(:, :)
    real(4), pointer :: speed(:)
    integer(2) :: flag
  end type
  type mesh
    type(tile), allocatable :: tiles(:)
  end type
  real(8) :: halo(-1:100, 5:100)
  integer(2) :: cube(-30:-1, 0:29, 200)
  integer(8) :: series(-5000:-1)
  type(cell) :: cells(60, 50)
  type(patch) :: patches(0:299)
  real(8), allocatable :: pressure(:, :)
  type(cell), allocatable :: grown(:, :)
  type(tile) :: chunk
  type(mesh) :: world
  type(tile) :: board(2, 3)
  type(tile), allocatable :: sheets(:, :)
  class(cell), allocatable :: mixed(:)
  real(8) :: own(40, 100)
  !$omp threadprivate(own)
contains
  subroutine static_arrays()
    real(8), save :: kept(0:99, 0:99)
    TOUCH(halo(7, 49)) ! halo(7,49); real(kind=8)
    TOUCH(halo(-1, 60)) ! halo(-1,60); real(kind=8)
    TOUCH(cube(-30, 29, 101)) ! cube(-30,29,101); integer(kind=2)
    TOUCH(series(-2500)) ! series(-2500); integer(kind=8)
    TOUCH(cells(9, 23)%heat) ! cells(9,23)%heat; cell
    TOUCH(patches(150)%flux(2, -1)) ! patches(150)%flux(2,-1); patch
    TOUCH(patches(100)%corners(1, 2)%mass) ! patches(100)%corners(1,2)%mass; patch
    TOUCH(patches(200)%last(1)) ! patches(200)%last(1); patch
    TOUCH(kept(99, 50)) ! kept(99,50); real(kind=8)
    TOUCH(own(3, 50)) ! own(3,50); real(kind=8)
  end subroutine

  subroutine allocated_arrays()
    real(4), allocatable :: scratch(:, :, :)
    allocate (scratch(n, n, 0:3))
    TOUCH(pressure(5, n/2)) ! real(kind=8); real(kind=8); pressure
    TOUCH(grown(5, n/2)%heat) ! cell%heat; cell; grown
    TOUCH(chunk%density(5, n/2)) ! real(kind=8); real(kind=8); chunk%density
    TOUCH(chunk%speed(n*n/2)) ! real(kind=4); real(kind=4); chunk%speed
    TOUCH(world%tiles(n/50)%density(5, n/2)) ! real(kind=8); real(kind=8); world%tiles(:)%density
    TOUCH(board(n/50, 3)%density(5, n/2)) ! real(kind=8); real(kind=8); board(:,:)%density
    TOUCH(sheets(n/50, 1)%density(5, n/2)) ! real(kind=8); real(kind=8); sheets(:,:)%density
    TOUCH(scratch(5, n/2, 1)) ! real(kind=4); real(kind=4); scratch
  end subroutine

  subroutine assumed_shape(a)
    real(8) :: a(:, :)
    TOUCH(a(3, size(a, 2)/2)) ! real(kind=8); real(kind=8); pressure
  end subroutine

  subroutine explicit_shape(a, first, last)
    integer :: first, last
    real(8) :: a(first:last, *)
    TOUCH(a(first, last/2)) ! real(kind=8); real(kind=8); chunk%density
  end subroutine

  subroutine section(a)
    real(8) :: a(:)
    TOUCH(a(20)) ! halo(3,43); real(kind=8)
  end subroutine

  subroutine component(a)
    real(8), pointer :: a(:)
    TOUCH(a(n/2)) ! cell%heat; cell; grown
  end subroutine

  recursive subroutine on_stack()
    real(8) :: fixed(0:49, 2:60)
    TOUCH(fixed(49, 30)) ! fixed(49,30); real(kind=8)
  end subroutine

  subroutine prepare()
  end subroutine
end module

module others
  use faults
  implicit none
  real(8) :: spare(10000)
contains
  subroutine prepare()
    TOUCH(spare(5000)) ! spare(5000); real(kind=8)
  end subroutine
end module

subroutine in_common()
  use faults
  implicit none
  real(8) :: first(2000), second(0:99, 100), blank(5000)
  integer(2) :: head
  common /grid/ first, second
  common blank, head
  TOUCH(first(1000)) ! first(1000); real(kind=8)
  TOUCH(second(0, 50)) ! second(0,50); real(kind=8)
  TOUCH(blank(2500)) ! blank(2500); real(kind=8)
end subroutine

subroutine in_same_common()
  use faults
  implicit none
  real(8) :: first(2000)
  real(4) :: other(200, 100)
  common /grid/ first, other
  TOUCH(other(7, 50)) ! other(7,50); real(kind=4)
end subroutine

subroutine passed_common(a, b)
  use faults
  implicit none
  real(8) :: a(*), b(*)
  TOUCH(a(1200)) ! first(1200); real(kind=8)
  TOUCH(b(5000)) ! real(kind=8); real(kind=8)
end subroutine

subroutine automatic(count, start)
  use faults
  implicit none
  integer :: count, start
  real(8) :: square(count, count), shifted(start:count*count), line(0:count*count)
  TOUCH(square(3, count/2)) ! square(:,:); real(kind=8); square
  TOUCH(shifted(count*count/2)) ! shifted(:); real(kind=8); shifted
  TOUCH(line(5000)) ! line(:); real(kind=8); line
end subroutine

! Its loops step a pointer from the start of an array whose bounds no sample has.
subroutine walk_automatic(count)
  use faults
  implicit none
  integer :: count, i, j
  real(8) :: walked(0:count, count), made_first(count*count)
  made_first(n) = sink
  do j = 1, count
    do i = 1, count
      walked(j, i) = i
    end do
  end do
  call keep(walked)
  call keep(made_first)
end subroutine

subroutine keep(a)
  use faults
  real(8) :: a(*)
  sink = a(n)
end subroutine

program arrays
  use fields
  use others, only: prepare_others => prepare
  implicit none
  real(8) :: first(2000), second(0:99, 100)
  common /grid/ first, second
  allocate (pressure(0:n, low:n), grown(n, n), chunk%density(n, n), chunk%speed(n*n))
  allocate (world%tiles(3), sheets(2, 2))
  allocate (world%tiles(2)%density(n, n), board(2, 3)%density(n, n), sheets(2, 1)%density(n, n))
  allocate (wet_cell :: mixed(n))
  call static_arrays()
  call allocated_arrays()
  call assumed_shape(pressure)
  call explicit_shape(chunk%density, 1, (n))
  call section(halo(3, 5::2))
  call through_pointer(grown)
  call on_stack()
  call prepare()
  call prepare_others()
  call in_common()
  call in_same_common()
  call passed_common(first, second)
  call automatic((n), (low))
  call walk_automatic(3*n)
  call polymorphic()
  TOUCH(halo(8, 50)) ! halo(8,50); real(kind=8)
contains
  subroutine through_pointer(all)
    type(cell), target :: all(:, :)
    real(8), pointer :: heats(:)
    heats => all(5, :)%heat
    call component(heats)
  end subroutine

  subroutine polymorphic()
    select type (mixed)
    type is (wet_cell)
      TOUCH(mixed(n/2)%water(2)) ! -; -; mixed
    end select
  end subroutine
end program
